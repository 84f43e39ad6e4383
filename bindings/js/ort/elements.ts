// Copies elements between ONNX Runtime's tensors and the heap.
import { arrayClassOf, bitsOf, PLAIN_DTYPES, type PlainDType, type TypedArray } from "../core/dtype.js";
import { during } from "../core/entry.js";
import { ArgumentError, DTypeError, ShapeError } from "../core/errors.js";
import type { Tensor } from "../core/tensor.js";
import { bytesInPlace, download, downloadBytes, emptyTensor } from "../core/transfer.js";
import { refuse } from "../core/wasm.js";
import { sizeOf } from "../io/elements.js";

/** What is read of a tensor, whichever copy and version of `onnxruntime-common` made it. */
export interface PlainTensor {
  readonly type: string;
  readonly dims: readonly number[];
  readonly data: unknown;
}

export const bytesOf = (view: ArrayBufferView): Uint8Array =>
  new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

/** A `float16` is kept as its bits, which ONNX Runtime's `Tensor` takes on any engine. */
export const newData = (dtype: PlainDType, length: number): TypedArray =>
  new (arrayClassOf(dtype === "float16" ? "uint16" : dtype))(length);

/** Call it inside a scope and a public call. `what` names the tensor in errors. */
export function copyIn(given: PlainTensor, what: () => string): Tensor {
  const { type, dims, data } = given ?? {};
  const dtype = type as PlainDType;
  if (typeof type === "string" && !PLAIN_DTYPES.includes(dtype))
    refuse(DTypeError, `${what()} has the type ${type}, which is not supported`);
  if (!type || !Array.isArray(dims) || !ArrayBuffer.isView(data))
    return refuse(ArgumentError, `${what()} must be a Tensor of ONNX Runtime's`);
  const bytes = (sizeOf(dims) * bitsOf(dtype)) / 8;
  // A buffer that was transferred to a worker is left empty.
  if (data.byteLength !== bytes)
    refuse(ShapeError, `${what()} has the dims [${dims.join(", ")}], but ${data.byteLength} bytes, not ${bytes}`);
  const tensor = emptyTensor(dims, dtype === "bool" ? "uint8" : dtype);
  if (bytes > 0) bytesInPlace(tensor).set(bytesOf(data));
  return dtype === "bool" ? tensor.cast(dtype) : tensor;
}

function readBits(tensor: Tensor): TypedArray {
  const bits = newData("float16", tensor.size);
  downloadBytes(tensor, bytesOf(bits));
  return bits;
}

/** Frees the tensor, and gives its elements. */
export function takeData(tensor: Tensor): TypedArray {
  const data = during("data", () => (tensor.dtype === "float16" ? readBits(tensor) : download(tensor)));
  tensor.dispose();
  return data;
}
