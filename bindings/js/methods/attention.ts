export class AttentionMethods {}
