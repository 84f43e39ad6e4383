// Checks on tensors that are given by name. They run inside a public call.
import { expected, isPlainObject, requireTensor } from "../core/arguments.js";
import { ShapeError } from "../core/errors.js";
import type { Shape, Tensor } from "../core/tensor.js";
import { refuse } from "../core/wasm.js";

/** Tensors by name, as `saveSafetensors` takes them. */
export type StateDict = Record<string, Tensor>;

export const listed = (names: string[]): string =>
  names.slice(0, 8).join(", ") + (names.length > 8 ? ` and ${names.length - 8} more` : "");

export function requireStateDict(tensors: unknown): asserts tensors is StateDict {
  if (!isPlainObject(tensors)) expected("the argument", "an object of tensors by name", tensors);
}

export function requireShape(name: string, given: unknown, shape: Shape): Tensor {
  const tensor = requireTensor(given, name);
  if (`${tensor.shape}` === `${shape}`) return tensor;
  return refuse(ShapeError, `${name} must have shape [${shape.join(", ")}], but has [${tensor.shape.join(", ")}]`);
}
