export class OrderMethods {}
