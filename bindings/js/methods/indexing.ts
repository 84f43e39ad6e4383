export class IndexingMethods {}
