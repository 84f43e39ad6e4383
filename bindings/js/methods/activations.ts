export class ActivationsMethods {}
