export class PoolingMethods {}
