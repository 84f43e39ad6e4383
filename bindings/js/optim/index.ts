export * from "./batches.js";
export { clipGradNorm, clipGradValue } from "./clipping.js";
export { type CommonSettings, ElementwiseOptimizer, type ParameterGroup } from "./elementwise.js";
export * from "./lbfgs.js";
export * from "./methods.js";
export { Optimizer, type StepOptions, type Trainable } from "./optimizer.js";
export * from "./schedules.js";
