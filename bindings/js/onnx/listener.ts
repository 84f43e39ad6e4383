// What the core tells of a model while it optimizes or runs one: see bindings/embind/onnx.cpp.
import { TensorError } from "../core/errors.js";
import { call, core, numberFrom } from "../core/wasm.js";
import type { Names } from "./label.js";

/** It runs below the core's frames, so it must not throw. */
export type Listener = (text: number, flag: number, nameIndex: number) => number;

export function listen(listener: Listener): void {
  Object.getPrototypeOf(core).onnxListener = listener;
}

const texts = new Map<number, string>();

/** A string literal of the core. */
export function textAt(address: number): string {
  const text =
    texts.get(address) ?? new TextDecoder().decode(core.HEAPU8.slice(address, core.HEAPU8.indexOf(0, address)));
  texts.set(address, text);
  return text;
}

/** Throws an error of `onnxCompile` or `onnxRun` again, with the node that it is about. */
export function nameFailedNode(error: unknown, names: Names): never {
  const node = error instanceof TensorError && names[numberFrom(core.onnxFailedNode())];
  if (!node) throw error;
  const Kind = error.constructor as typeof TensorError;
  throw new Kind(`${call.name}: ${node}: ${error.message.slice(call.name.length + 2)}`);
}
