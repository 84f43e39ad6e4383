// Outputs stay in the heap until they are read, so one that is only fed back is never copied. From its first
// read, an output is an ordinary tensor of ONNX Runtime's: its array is the only copy, and is what gets fed.
import { Tensor as OrtTensor } from "onnxruntime-common";
import type { PlainDType } from "../core/dtype.js";
import type { Tensor } from "../core/tensor.js";
import { builtin } from "../host/node.js";
import { newData, type PlainTensor, takeData } from "./elements.js";

/** Copying this much takes less time than putting it off. */
const MOST_EAGER_BYTES = 4096;

const unread = new WeakMap<object, Tensor>();

export const ortTensor = ({ type, dims, data }: PlainTensor): OrtTensor =>
  new OrtTensor(type as "float32", data as Float32Array, dims);

/**
 * Apps read the private field `cpuData`, and `postMessage` copies it, so it counts as a read. But on a server with
 * `Float16Array`, transformers.js looks at the class of every feed's `cpuData`, which would copy its whole cache for
 * each token. There, only `data` reads a key-value cache.
 */
const hidesField = (name: string): boolean =>
  name.startsWith("present") && "Float16Array" in globalThis && builtin("node:fs") !== undefined;

/** Takes over the tensor. If nobody reads or disposes of the result, it is collected as any tensor is. */
export function outputOf(name: string, tensor: Tensor): OrtTensor {
  const [type, dims, size] = [tensor.dtype as PlainDType, [...tensor.shape], tensor.size];
  if (tensor.nbytes <= MOST_EAGER_BYTES) return ortTensor({ type, dims, data: takeData(tensor) });

  const output = Object.assign(ortTensor({ type, dims: [0], data: newData(type, 0) }), { dims, size });
  let data: unknown;
  const write = (value: unknown) => {
    data = value;
    if (unread.delete(output)) tensor.dispose();
  };
  const read = () => {
    if (unread.has(output)) write(ortTensor({ type, dims: [size], data: takeData(tensor) }).data);
    return data;
  };
  const isHidden = hidesField(name);
  // `dispose` clears this field.
  Object.defineProperty(output, "cpuData", { get: isHidden ? () => data : read, set: write });
  if (isHidden) {
    const get = () => read() ?? Reflect.get(Object.getPrototypeOf(output), "data", output);
    Object.defineProperty(output, "data", { get, enumerable: true, configurable: true });
  }
  unread.set(output, tensor);
  return output;
}

/** The tensor behind an output that is still unread. Callers change `dims` in place of a reshape. */
export function inHeap(feed: PlainTensor): Tensor | undefined {
  const tensor = unread.get(feed);
  if (tensor?.dtype !== feed?.type || !tensor) return undefined;
  const { shape } = tensor;
  const { dims } = feed;
  return shape.length === dims.length && shape.every((size, dim) => size === dims[dim]) ? tensor : tensor.reshape(dims);
}
