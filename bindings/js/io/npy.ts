// NumPy's .npy: a signature, a version, a header that is a Python dict, then the elements.
import { requireTensor } from "../core/arguments.js";
import { bitsOf, PLAIN_DTYPES, type PlainDType } from "../core/dtype.js";
import { entry } from "../core/entry.js";
import { DTypeError } from "../core/errors.js";
import type { Tensor } from "../core/tensor.js";
import { downloadBytes } from "../core/transfer.js";
import { refuse } from "../core/wasm.js";
import { checkShape, newFile, readElements, type Stored } from "./elements.js";
import { type Load, loader } from "./load.js";
import { type Reader, viewOf } from "./reader.js";
import { asCharacters, HEAD_BYTES, malformed, quote, wrongFormat } from "./refusal.js";

const SIGNATURE = "\x93NUMPY";
const ALIGNMENT = 64;
/** Only records need more than a hundred or so. */
const MOST_HEADER_BYTES = 1 << 20;

const DTYPES = PLAIN_DTYPES.filter((dtype) => dtype !== "bfloat16");

/** Such as "f4". */
const codeOf = (dtype: PlainDType): string => dtype[0] + bitsOf(dtype) / 8;

const OTHER_KINDS: Record<string, string> = {
  O: "Python objects in a pickle, which can run code and is never read",
  c: "complex numbers",
  U: "strings",
  S: "strings",
  M: "dates",
  m: "durations",
};

function parseHeader(text: string, what: string): Stored & { isFortran: boolean } {
  const field = (key: string, value: RegExp): string =>
    new RegExp(`['"]${key}['"]\\s*:\\s*${value.source}`).exec(text)?.[1] ??
    malformed(`the header of ${what} has no valid ${key}: ${quote(text.trim())}`);
  const descr = field("descr", /['"]?([^'"]{1,40})/);
  const code = descr.replace(/^[<>|=]/, "");
  const dtype = DTYPES.find((candidate) => codeOf(candidate) === code);
  if (descr[0] === "[") malformed(`${what} has a structured dtype; save each of its fields as an array`);
  if (!dtype) {
    const kind = OTHER_KINDS[code[0]] ?? "no type that a tensor has";
    malformed(`${what} has the dtype ${quote(descr)}, which is ${kind}; bool, integers and floats are supported`);
  }
  const sizes = field("shape", /\(([^()]{0,1000})\)/).split(",");
  if (sizes.at(-1)?.trim() === "") sizes.pop();
  // Python 2 wrote an L after each.
  const shape = checkShape(
    sizes.map((size) => (/^\s*\d+L?\s*$/.test(size) ? Number.parseInt(size, 10) : size)),
    what,
  );
  const isFortran = field("fortran_order", /(True|False)/) === "True";
  return { what, dtype, shape, isFortran, isBigEndian: descr[0] === ">" };
}

export async function readNpy(load: Load, reader: Reader, what: string): Promise<Tensor> {
  const head = await reader.peek(HEAD_BYTES);
  if (!asCharacters(head).startsWith(SIGNATURE)) wrongFormat(head, "a .npy file");
  const [major, minor] = (await reader.read(8, "the header")).subarray(SIGNATURE.length);
  if (major < 1 || major > 3 || minor > 0)
    malformed(`${what} is of .npy version ${major}.${minor}; 1.0 to 3.0 are supported`);
  const lengthField = viewOf(await reader.read(major === 1 ? 2 : 4, "the header"));
  const length = major === 1 ? lengthField.getUint16(0, true) : lengthField.getUint32(0, true);
  if (length > MOST_HEADER_BYTES) malformed(`the header claims ${length} bytes, and the limit is ${MOST_HEADER_BYTES}`);
  const stored = parseHeader(new TextDecoder().decode(await reader.read(length, "the header")), what);

  const shape = stored.isFortran ? [...stored.shape].reverse() : stored.shape;
  const tensor = await readElements(load, reader, { ...stored, shape });
  // numpy.save can add further arrays to a file, of which numpy.load gives the first.
  const after = asCharacters(await reader.peek(SIGNATURE.length));
  if (after && after !== SIGNATURE)
    malformed(`the header of ${what} accounts for ${reader.position} bytes, but there are more`);
  if (!stored.isFortran) return tensor;
  const transposed = load.make(() => tensor.permute(shape.map((_, dim) => shape.length - 1 - dim)));
  tensor.dispose();
  return transposed;
}

export function encodeNpy(tensor: Tensor): Uint8Array<ArrayBuffer> {
  const dtype = DTYPES.find((candidate) => candidate === tensor.dtype);
  if (!dtype) refuse(DTypeError, `NumPy has no ${tensor.dtype}; cast("float32") first, or use saveSafetensors`);
  const descr = (bitsOf(dtype) === 8 ? "|" : "<") + codeOf(dtype);
  const shape = tensor.shape.join(", ") + (tensor.rank === 1 ? "," : "");
  const text = `${SIGNATURE}\x01\0\0\0{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape}), }`;
  const start = ALIGNMENT * Math.ceil((text.length + 1) / ALIGNMENT);
  const file = newFile(start + tensor.nbytes);
  file.set(Array.from(`${text.padEnd(start - 1)}\n`, (character) => character.charCodeAt(0)));
  viewOf(file).setUint16(8, start - 10, true);
  downloadBytes(tensor, file.subarray(start));
  return file;
}

/**
 * Reads an array that `numpy.save` wrote.
 *
 * @example
 * ```ts
 * const t = await loadNpy(saveNpy(tensor([[1, 2], [3, 4]], { dtype: "int16" })));
 * t.dtype; // "int16"
 * ```
 */
export const loadNpy = loader("loadNpy", (load, reader) => readNpy(load, reader, "the array"));

/**
 * The bytes of a .npy file. NumPy has no `bfloat16` or quantized dtypes, so those are refused.
 *
 * @example
 * ```ts
 * saveNpy(tensor([1, 2, 3])).length; // 140
 * ```
 */
export const saveNpy = entry(
  "saveNpy",
  (tensor: Tensor): Uint8Array<ArrayBuffer> => encodeNpy(requireTensor(tensor, "the argument")),
);
