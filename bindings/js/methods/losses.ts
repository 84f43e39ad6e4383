export class LossesMethods {}
