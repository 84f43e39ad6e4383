export class ResampleMethods {}
