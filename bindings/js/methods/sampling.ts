export class SamplingMethods {}
