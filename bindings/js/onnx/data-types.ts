// ONNX's `TensorProto.DataType`.
import { bitsOf, DTYPES, type PlainDType } from "../core/dtype.js";
import { core, numberFrom } from "../core/wasm.js";
import { malformed } from "../io/refusal.js";

export const FLOAT = 1;
export const INT64 = 7;

export interface DataType {
  /** What holds it here. Integers of 4 or 2 bits are held one to a byte. */
  dtype: PlainDType;
  /** Of an element in a file. */
  bits: number;
}

const PACKED_BITS: Record<number, number> = { 21: 4, 22: 4, 25: 2, 26: 2 };
const known = new Map<number, DataType>();

/** Undefined for one that is not supported. */
export function findDataType(code = 0): DataType | undefined {
  if (!known.has(code) && code === (code & 0xff)) {
    const dtype = DTYPES[numberFrom(core.onnxDType(code))] as PlainDType | undefined;
    if (dtype) known.set(code, { dtype, bits: PACKED_BITS[code] ?? bitsOf(dtype) });
  }
  return known.get(code);
}

/** `what` has this data type. */
export function requireDataType(code = 0, what: string): DataType {
  const found = findDataType(code);
  if (found) return found;
  if (code < 1 || code > 28) malformed(`${what} has the unknown data type ${code}`);
  const kind = code === 8 ? "strings" : code < 16 ? "complex numbers" : "floats of 8 bits or fewer";
  return malformed(`${what} holds ${kind}, which are not supported`);
}
