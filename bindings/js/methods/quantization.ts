export class QuantizationMethods {}
