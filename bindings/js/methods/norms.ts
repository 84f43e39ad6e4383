export class NormsMethods {}
