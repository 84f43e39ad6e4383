export class ConvolutionMethods {}
