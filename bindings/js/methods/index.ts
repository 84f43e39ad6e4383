// Puts every family of methods on Tensor, each as a public call.
import { entry } from "../core/entry.js";
import { print } from "../core/print.js";
import { Tensor } from "../core/tensor.js";
import { ActivationsMethods } from "./activations.js";
import { ArithmeticMethods } from "./arithmetic.js";
import { AttentionMethods } from "./attention.js";
import { CompareMethods } from "./compare.js";
import { ConvolutionMethods } from "./convolution.js";
import { GrowMethods } from "./grow.js";
import { IndexingMethods } from "./indexing.js";
import { LayoutMethods } from "./layout.js";
import { LinalgMethods } from "./linalg.js";
import { LogicMethods } from "./logic.js";
import { LossesMethods } from "./losses.js";
import { MathMethods } from "./math.js";
import { NormsMethods } from "./norms.js";
import { OrderMethods } from "./order.js";
import { PoolingMethods } from "./pooling.js";
import { ProductsMethods } from "./products.js";
import { QuantizationMethods } from "./quantization.js";
import { ReadingMethods } from "./reading.js";
import { ReduceMethods } from "./reduce.js";
import { ResampleMethods } from "./resample.js";
import { SamplingMethods } from "./sampling.js";
import { SignalMethods } from "./signal.js";
import { SliceMethods } from "./slice.js";

export type * from "./activations.js";
export type * from "./arithmetic.js";
export type * from "./attention.js";
export type * from "./compare.js";
export type * from "./convolution.js";
export type * from "./grow.js";
export type * from "./indexing.js";
export type * from "./layout.js";
export type * from "./linalg.js";
export type * from "./logic.js";
export type * from "./losses.js";
export type * from "./math.js";
export type * from "./norms.js";
export type * from "./order.js";
export type * from "./pooling.js";
export type * from "./products.js";
export type * from "./quantization.js";
export type * from "./reading.js";
export type * from "./reduce.js";
export type * from "./resample.js";
export type * from "./sampling.js";
export type * from "./signal.js";
export type * from "./slice.js";

export interface Methods
  extends ActivationsMethods,
    ArithmeticMethods,
    AttentionMethods,
    CompareMethods,
    ConvolutionMethods,
    GrowMethods,
    IndexingMethods,
    LayoutMethods,
    LinalgMethods,
    LogicMethods,
    LossesMethods,
    MathMethods,
    NormsMethods,
    OrderMethods,
    PoolingMethods,
    ProductsMethods,
    QuantizationMethods,
    ReadingMethods,
    ReduceMethods,
    ResampleMethods,
    SamplingMethods,
    SignalMethods,
    SliceMethods {}

const VARIADIC = ["slice", "sliceAssign"];

for (const { prototype } of [
  ActivationsMethods,
  ArithmeticMethods,
  AttentionMethods,
  CompareMethods,
  ConvolutionMethods,
  GrowMethods,
  IndexingMethods,
  LayoutMethods,
  LinalgMethods,
  LogicMethods,
  LossesMethods,
  MathMethods,
  NormsMethods,
  OrderMethods,
  PoolingMethods,
  ProductsMethods,
  QuantizationMethods,
  ReadingMethods,
  ReduceMethods,
  ResampleMethods,
  SamplingMethods,
  SignalMethods,
  SliceMethods,
]) {
  for (const name of Object.getOwnPropertyNames(prototype)) {
    if (name === "constructor") continue;
    const value = entry(name, Reflect.get(prototype, name), VARIADIC.includes(name) ? Infinity : undefined);
    Object.defineProperty(Tensor.prototype, name, { value, writable: true, configurable: true });
  }
}

Object.defineProperty(Tensor.prototype, Symbol.for("nodejs.util.inspect.custom"), {
  value(this: Tensor) {
    return print(this);
  },
});

// Otherwise `loss < 0.1` would compare with NaN, and be false whatever the loss.
Object.defineProperty(Tensor.prototype, Symbol.toPrimitive, {
  value(this: Tensor, hint: string) {
    return hint === "number" ? Number(this.item()) : print(this);
  },
});
