// A quantized tensor as plain tensors and JSON, from which it comes back bit for bit.
import { integer, optionalHandle, optionalInteger, shapeList } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { ArgumentError, FormatError, IndexError, ShapeError } from "../core/errors.js";
import { MODES, type Quantization, quantizationOf } from "../core/scheme.js";
import { scoped } from "../core/scope.js";
import { handle, result, type Shape, slotOf, type Tensor } from "../core/tensor.js";
import { bytesInPlace, emptyTensor, upload } from "../core/transfer.js";
import { checked, core, refuse } from "../core/wasm.js";

export interface QuantizedSettings extends Quantization {
  shape: Shape;
}

/**
 * 8-bit codes are `int8` in the tensor's shape. 4-bit ones are a flat `uint8` tensor, two to a byte in row-major
 * order and two's complement, the low nibble first. The rest are what the methods of their names give; only the
 * affine mode has `zeroPoints`, and only the offset mode `offsets`.
 */
export interface QuantizedTensors {
  codes: Tensor;
  scales: Tensor;
  zeroPoints?: Tensor;
  offsets?: Tensor;
}

function packNibbles(codes: Tensor): Tensor {
  const from = codes.data<Int8Array>();
  const bytes = new Uint8Array(Math.ceil(from.length / 2));
  for (let i = 0; i < from.length; i++) bytes[i >> 1] |= (from[i] & 15) << (4 * (i & 1));
  return upload(bytes, [bytes.length], "uint8");
}

/** The caller owns the new tensors. */
export function partsOf(tensor: Tensor): { settings: QuantizedSettings; tensors: QuantizedTensors } {
  const take = () => {
    const settings = { shape: tensor.shape, ...(quantizationOf(slotOf(tensor)) as Quantization) };
    const codes = tensor.intRepr();
    const tensors: QuantizedTensors = {
      codes: settings.bits === 4 ? packNibbles(codes) : codes,
      scales: tensor.scales(),
    };
    if (settings.mode === "affine") tensors.zeroPoints = tensor.zeroPoints();
    if (settings.mode === "offset") tensors.offsets = tensor.offsets();
    return { settings, tensors };
  };
  return during("saveSafetensors", () => scoped("saveSafetensors", take));
}

/** The elements that are written at a time. */
const PIECE = 1 << 18;

const loading = <Result>(body: () => Result): Result =>
  during("loadSafetensors", () => scoped("loadSafetensors", body));

/** What is known of the codes before they are read. */
type CodesInfo = Pick<Tensor, "dtype" | "shape">;

const sizeOf = (shape: Shape): number => shape.reduce((product, length) => product * length, 1);

function withTables(
  settings: QuantizedSettings,
  codes: CodesInfo | undefined,
  tables: Partial<QuantizedTensors>,
): Tensor {
  const { shape, bits, mode, dim, blockSize } = settings;
  const coding = MODES.indexOf(mode);
  const shapeWire = shapeList(shape);
  const { scales } = tables;
  const shifts = [undefined, tables.zeroPoints, tables.offsets][coding];
  const fits =
    coding >= 0 &&
    (mode !== "offset" || (blockSize != null && shape.length > 0)) &&
    `${codes?.dtype} ${codes?.shape}` === (bits === 4 ? `uint8 ${Math.ceil(sizeOf(shape) / 2)}` : `int8 ${shape}`) &&
    scales?.dtype === "float32" &&
    shifts?.dtype === [undefined, "int32", "float32"][coding];
  if (!fits) refuse(FormatError, `the parts of a quantized tensor do not fit its settings ${JSON.stringify(settings)}`);
  const wires = [
    integer(bits, "bits"),
    coding,
    optionalInteger(dim, "dim"),
    optionalInteger(blockSize, "blockSize"),
  ] as const;
  const tensor = result(core.emptyQuantized(shapeWire, ...wires));
  checked(core.writeTables(handle(tensor), handle(scales), optionalHandle(shifts, "shifts")));
  return tensor;
}

/**
 * A tensor that `writeCodes` is still to fill. All comes from a file, so whatever does not fit is a `FormatError`.
 * The tables stay the caller's.
 */
export function emptyFromParts(
  settings: QuantizedSettings,
  codes: CodesInfo | undefined,
  tables: Partial<QuantizedTensors>,
): Tensor {
  try {
    return loading(() => withTables(settings, codes, tables));
  } catch (error) {
    const isRefusal = [ArgumentError, IndexError, ShapeError].some((Kind) => error instanceof Kind);
    throw isRefusal ? new FormatError((error as Error).message) : error;
  }
}

/** Fills in any piece of the stored codes. `bytes` must not lie in the heap. */
export function writeCodes(tensor: Tensor, firstByte: number, bytes: Uint8Array): void {
  const perByte = tensor.dtype === "qint4" ? 2 : 1;
  for (let at = 0; at < bytes.length; at += PIECE / perByte) {
    const first = (firstByte + at) * perByte;
    const count = Math.min(PIECE, (bytes.length - at) * perByte, tensor.size - first);
    loading(() => {
      const piece = emptyTensor([count], "uint8");
      const codes = bytesInPlace(piece);
      if (perByte === 1) codes.set(bytes.subarray(at, at + count));
      // Only the low nibble of a 4-bit code counts.
      else for (let i = 0; i < count; i++) codes[i] = bytes[at + (i >> 1)] >> (4 * (i & 1));
      checked(core.writeCodes(handle(tensor), first, handle(piece)));
    });
  }
}

/** The same in one step. */
export function fromParts(settings: QuantizedSettings, tensors: Partial<QuantizedTensors>): Tensor {
  return loading(() => {
    const tensor = emptyFromParts(settings, tensors.codes, tensors);
    writeCodes(tensor, 0, new Uint8Array((tensors.codes as Tensor).data().buffer));
    return tensor;
  });
}
