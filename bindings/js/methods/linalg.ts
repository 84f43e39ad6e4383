export class LinalgMethods {}
