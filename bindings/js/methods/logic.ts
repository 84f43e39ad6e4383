export class LogicMethods {}
