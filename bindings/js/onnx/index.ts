export type { ExternalData } from "./external.js";
export type { OnnxValue } from "./feeds.js";
export { loadOnnx, type OnnxOptions } from "./load.js";
export { type Feeds, type ForwardOptions, OnnxModel } from "./model.js";
export type { OnnxMetadata, ValueInfo } from "./signature.js";
