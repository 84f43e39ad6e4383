// Moving elements between JavaScript and the heap. These run inside a public call: see core/entry.ts.
import { dtypeCode, shapeList } from "./arguments.js";
import { arrayClassOf, bitsOf, type PlainDType, readableType, type TypedArray } from "./dtype.js";
import { OutOfMemoryError } from "./errors.js";
import { handle, result, type Shape, type Tensor } from "./tensor.js";
import { checked, core, refuse } from "./wasm.js";

/** A row-major tensor whose elements are still to be written. */
export const emptyTensor = (shape: Shape, dtype: PlainDType): Tensor =>
  result(core.empty(shapeList(shape), dtypeCode(dtype)));

/** The bytes of a tensor from `emptyTensor`, in place. The view is good until the next call into the core. */
export function bytesInPlace(tensor: Tensor): Uint8Array {
  const address = core.dataAddress(handle(tensor));
  return core.HEAPU8.subarray(address, address + tensor.nbytes);
}

/** Runs `body` on a handle that a bound op gave, and frees it. */
export function borrowing<Result>(status: number, body: (handle: number) => Result): Result {
  checked(status);
  try {
    return body(status);
  } finally {
    core.release(status);
  }
}

const elementsAt = (address: number, dtype: PlainDType, count: number): TypedArray =>
  new (arrayClassOf(dtype))(core.HEAPU8.buffer, address, count);

/** A new tensor of `values`, which are in the array class of `dtype`. */
export function upload(values: ArrayLike<number> | ArrayLike<bigint>, shape: Shape, dtype: PlainDType): Tensor {
  const stored = readableType(dtype);
  return borrowing(core.empty(shapeList(shape), dtypeCode(stored)), (filled) => {
    elementsAt(core.dataAddress(filled), stored, values.length).set(values as never);
    return result(core.cast(filled, dtypeCode(dtype)));
  });
}

/** Runs `read` on the address of a tensor's elements, row-major and in `dtype`. */
function reading<Result>(tensor: Tensor, dtype: PlainDType, read: (address: number) => Result): Result {
  return borrowing(core.readable(handle(tensor), dtypeCode(dtype)), (dense) => {
    try {
      return read(core.dataAddress(dense));
    } catch {
      return refuse(OutOfMemoryError, `no room for a copy of ${tensor.size} elements; read a slice at a time`);
    }
  });
}

/** A row-major copy, in the array class of the tensor's dtype. */
export function download(tensor: Tensor): TypedArray {
  const dtype = readableType(tensor.dtype);
  // Unlike `slice`, the constructor does not clear the copy before it fills it.
  return reading(
    tensor,
    dtype,
    (address) => new (arrayClassOf(dtype))(elementsAt(address, dtype, tensor.size) as never),
  );
}

/** Copies the row-major bytes of a tensor that is not quantized, in its own dtype, into `target`. */
export function downloadBytes(tensor: Tensor, target: Uint8Array): void {
  const bytes = (tensor.size * bitsOf(tensor.dtype)) / 8;
  reading(tensor, tensor.dtype as PlainDType, (address) => target.set(core.HEAPU8.subarray(address, address + bytes)));
}
