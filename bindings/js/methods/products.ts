export class ProductsMethods {}
