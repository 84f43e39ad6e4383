export class GrowMethods {}
