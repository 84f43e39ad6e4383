// A quantized tensor as plain tensors and JSON, from which it comes back bit for bit.
import { integer, optionalHandle, optionalInteger, shapeList } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { ArgumentError, FormatError, IndexError, ShapeError } from "../core/errors.js";
import { MODES, type Quantization, quantizationOf } from "../core/scheme.js";
import { scoped } from "../core/scope.js";
import { handle, result, type Shape, slotOf, type Tensor } from "../core/tensor.js";
import { upload } from "../core/transfer.js";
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

function unpackNibbles(bytes: Tensor, shape: Shape, size: number): Tensor {
  const from = bytes.data<Uint8Array>();
  const codes = new Int8Array(size);
  for (let i = 0; i < size; i++) codes[i] = (from[i >> 1] << (28 - 4 * (i & 1))) >> 28;
  return upload(codes, shape, "int8");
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

function assemble(
  settings: QuantizedSettings,
  { codes, scales, zeroPoints, offsets }: Partial<QuantizedTensors>,
): Tensor {
  const { shape, bits, mode, dim, blockSize } = settings;
  const coding = MODES.indexOf(mode);
  const shapeWire = shapeList(shape);
  const size = shape.reduce((product, length) => product * length, 1);
  const shifts = [undefined, zeroPoints, offsets][coding];
  const fits =
    coding >= 0 &&
    codes?.dtype === (bits === 4 ? "uint8" : "int8") &&
    codes.size === (bits === 4 ? Math.ceil(size / 2) : size) &&
    scales?.dtype === "float32" &&
    shifts?.dtype === [undefined, "int32", "float32"][coding];
  if (!fits) refuse(FormatError, `the parts of a quantized tensor do not fit its settings ${JSON.stringify(settings)}`);
  const wires = [integer(bits, "bits"), coding, optionalInteger(dim, "dim"), optionalInteger(blockSize, "blockSize")];
  const tensor = result(core.emptyQuantized(shapeWire, ...wires));
  const unpacked = bits === 4 ? unpackNibbles(codes, shape, size) : codes;
  checked(core.writeParts(handle(tensor), handle(unpacked), handle(scales), optionalHandle(shifts, "shifts")));
  return tensor;
}

/** Both come from a file, so whatever does not fit is a `FormatError`. The parts stay the caller's. */
export function fromParts(settings: QuantizedSettings, tensors: Partial<QuantizedTensors>): Tensor {
  try {
    return during("loadSafetensors", () => scoped("loadSafetensors", () => assemble({ ...settings }, tensors)));
  } catch (error) {
    const isRefusal = [ArgumentError, IndexError, ShapeError].some((Kind) => error instanceof Kind);
    throw isRefusal ? new FormatError((error as Error).message) : error;
  }
}
