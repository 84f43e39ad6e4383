import "./methods/install.js";

export type { Dims, Operand, Optional, Options, Scalar } from "./core/arguments.js";
export type { DType, NumberArray, PlainDType, TypedArray } from "./core/dtype.js";
export {
  ArgumentError,
  DisposedError,
  DTypeError,
  FormatError,
  IndexError,
  InitError,
  OutOfMemoryError,
  ShapeError,
  TensorError,
} from "./core/errors.js";
export type { RngState } from "./core/random.js";
export { scope } from "./core/scope.js";
export { type Shape, Tensor } from "./core/tensor.js";
export type { TensorTree } from "./core/tree.js";
export * from "./functions/einsum.js";
export * from "./functions/filled.js";
export * from "./functions/from-data.js";
export { checkpoint, customGrad, grad, valueAndGrad, vjp } from "./functions/gradients.js";
export * from "./functions/images.js";
export * from "./functions/mel.js";
export * from "./functions/memory.js";
export * from "./functions/profile.js";
export * from "./functions/random.js";
export * from "./functions/ranges.js";
export * from "./functions/several.js";
export * from "./functions/windows.js";

export type { WasmSource } from "./host/compile.js";
export * from "./host/init.js";
export type * from "./methods/index.js";
