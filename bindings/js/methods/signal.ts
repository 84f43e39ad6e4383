export class SignalMethods {}
