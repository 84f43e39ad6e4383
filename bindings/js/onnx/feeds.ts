// Checks what a user feeds a model against what it declares.
import { describe } from "../core/arguments.js";
import { bitsOf, isInteger, type PlainDType } from "../core/dtype.js";
import { ArgumentError, DisposedError, DTypeError, ShapeError, type TensorError } from "../core/errors.js";
import { isTensor, type Tensor } from "../core/tensor.js";
import { refuse } from "../core/wasm.js";
import { quote } from "../io/refusal.js";
import type { ValueInfo } from "./signature.js";

/** A tensor, a sequence of tensors, or an optional that is empty. */
export type OnnxValue = Tensor | readonly Tensor[] | undefined;

export function refuseFeed(Kind: typeof TensorError, input: ValueInfo, fault: string): never {
  const { name, dtype, shape, isSequence } = input;
  const kind = [
    isSequence && "an array of",
    dtype,
    isSequence ? "tensors" : !dtype && "a tensor",
    shape && `of shape [${shape.join(", ")}]`,
  ];
  return refuse(Kind, `the input ${quote(name)} must be ${kind.filter(Boolean).join(" ")}, but ${fault}`);
}

function rangeOf(dtype: PlainDType): [bigint, bigint] {
  const count = 1n << BigInt(bitsOf(dtype));
  return dtype.startsWith("u") ? [0n, count - 1n] : [-count / 2n, count / 2n - 1n];
}

function castInteger(input: ValueInfo, tensor: Tensor, dtype: PlainDType): Tensor {
  const [least, most] = rangeOf(dtype);
  const [ownLeast, ownMost] = rangeOf(tensor.dtype as PlainDType);
  if (tensor.size > 0 && (ownLeast < least || ownMost > most)) {
    for (const value of [tensor.min().data()[0], tensor.max().data()[0]])
      if (value < least || value > most) refuseFeed(DTypeError, input, `it is ${tensor.dtype}, and holds ${value}`);
  }
  return tensor.cast(dtype);
}

function checkTensor(input: ValueInfo, given: unknown): Tensor {
  if (!isTensor(given)) return refuseFeed(ArgumentError, input, `got ${describe(given)}`);
  if (given.isDisposed) refuseFeed(DisposedError, input, "it was disposed, or its scope has ended");
  const { shape, dtype } = input;
  if (shape) {
    const sizes = given.shape;
    let fits = sizes.length === shape.length;
    for (let dim = 0; fits && dim < shape.length; dim++)
      fits = typeof shape[dim] === "string" || shape[dim] === sizes[dim];
    if (!fits) refuseFeed(ShapeError, input, `it has shape [${sizes.join(", ")}]`);
  }
  if (!dtype || given.dtype === dtype) return given;
  if (!isInteger(dtype) || !isInteger(given.dtype)) refuseFeed(DTypeError, input, `it is ${given.dtype}`);
  return castInteger(input, given, dtype);
}

/** Gives the feed in the input's own dtype. Call it inside a scope. */
export function checkFeed(input: ValueInfo, given: unknown): OnnxValue {
  if (!input.isSequence) return checkTensor(input, given);
  if (!Array.isArray(given)) refuseFeed(ArgumentError, input, `got ${describe(given)}`);
  // The tensors of a sequence may differ in shape, and exporters declare that of the first.
  return Array.from(given, (item) => checkTensor({ ...input, shape: undefined }, item));
}
