export * from "./batches.js";
export { clipGradNorm, clipGradValue } from "./clipping.js";
export { type CommonSettings, ElementwiseOptimizer, type ParameterGroup, type StepOptions } from "./elementwise.js";
export * from "./lbfgs.js";
export * from "./methods.js";
export * from "./optimizer.js";
export * from "./schedules.js";
