export class MathMethods {}
