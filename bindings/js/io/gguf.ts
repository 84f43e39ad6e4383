import { expected, shapeList } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { handle, result, type Tensor } from "../core/tensor.js";
import { checked, core } from "../core/wasm.js";
import {
  allocate,
  bytesOf,
  isCount,
  type NamedTensors,
  pourStaged,
  readElements,
  sizeOf,
  tensorNamed,
} from "./elements.js";
import { type GgufHeader, type GgufValue, readGgufHeader, type TensorInfo } from "./gguf-header.js";
import { checkPart, laterParts, partCountOf } from "./gguf-split.js";
import { type Load, loader } from "./load.js";
import type { Reader } from "./reader.js";
import { checkTensorCount, malformed, quote } from "./refusal.js";
import type { Source, Stream } from "./source.js";

/** What `loadGguf` gives. */
export interface Gguf {
  tensors: NamedTensors;
  metadata: Record<string, GgufValue>;
}

/** By type code. A dash is a code that is no longer used. */
const TYPE_NAMES = (
  "F32 F16 Q4_0 Q4_1 - - Q5_0 Q5_1 Q8_0 Q8_1 Q2_K Q3_K Q4_K Q5_K Q6_K Q8_K IQ2_XXS IQ2_XS IQ3_XXS IQ1_S IQ4_NL " +
  "IQ3_S IQ2_S IQ4_XS I8 I16 I32 I64 F64 IQ1_M BF16 - - - TQ1_0 TQ2_0 - - - MXFP4 NVFP4 Q1_0"
).split(" ");

const PLAIN_TYPES: Record<string, PlainDType> = {
  F32: "float32",
  F16: "float16",
  BF16: "bfloat16",
  F64: "float64",
  I8: "int8",
  I16: "int16",
  I32: "int32",
  I64: "int64",
};

const DEFAULT_ALIGNMENT = 32;

interface Plan extends TensorInfo {
  bytes: number;
  read(load: Load, reader: Reader): Promise<Tensor>;
}

function planOf(info: TensorInfo, isBigEndian: boolean): Plan {
  const { shape } = info;
  const what = tensorNamed(info.name);
  const type = TYPE_NAMES[info.type]?.replace("-", "") || `number ${info.type}`;
  const dtype = PLAIN_TYPES[type];
  // Writers disagree on whether to swap the bytes inside these, and the file does not say.
  if (isBigEndian && (!dtype || dtype === "bfloat16"))
    malformed(`${what} is ${type} in a big-endian file; convert the file to little-endian`);
  if (dtype) {
    const stored = { what, dtype, shape, isBigEndian };
    return { ...info, bytes: bytesOf(stored), read: (load, reader) => readElements(load, reader, stored) };
  }
  const [length, unit] = [core.ggufBlockLength(info.type), core.ggufBlockBytes(info.type)];
  if (length === 0) {
    const supported = TYPE_NAMES.filter((name, code) => PLAIN_TYPES[name] || core.ggufBlockLength(code));
    malformed(`${what} has the type ${type}; those supported are ${supported.join(", ")}`);
  }
  if ((shape.at(-1) ?? 1) % length !== 0) {
    malformed(`${what} has the shape [${shape.join(", ")}], but a row of ${type} is whole blocks of ${length}`);
  }
  const bytes = (sizeOf(shape) / length) * unit;
  async function read(load: Load, reader: Reader): Promise<Tensor> {
    const tensor = await allocate(load, reader, what, bytes, () => result(core.emptyGguf(shapeList(shape), info.type)));
    await pourStaged(load, reader, { what, bytes, unit }, (blocks, offset) => {
      checked(core.writeGgufBlocks(handle(tensor), info.type, offset / unit, handle(blocks)));
    });
    return tensor;
  }
  return { ...info, bytes, read };
}

/** Adds the tensors of the file whose header has just been read. */
async function readTensors(
  load: Load,
  reader: Reader,
  header: GgufHeader,
  tensors: Map<string, Tensor>,
): Promise<void> {
  const { metadata, infos, isBigEndian } = header;
  checkTensorCount(tensors.size + infos.length);
  const alignment = metadata["general.alignment"] ?? DEFAULT_ALIGNMENT;
  if (!isCount(alignment) || alignment === 0)
    malformed(`general.alignment is ${quote(alignment)}, not a whole number above 0`);
  const start = alignment * Math.ceil(reader.position / alignment);
  const plans = infos.map((info) => planOf(info, isBigEndian)).sort((a, b) => a.offset - b.offset || a.bytes - b.bytes);
  let end = 0;
  for (const { name, offset, bytes } of plans) {
    if (tensors.has(name)) malformed(`${tensorNamed(name)} is in an earlier file too`);
    if (offset < end)
      malformed(`${tensorNamed(name)} overlaps another: its offset is ${offset}, and that one ends at ${end}`);
    end = offset + bytes;
    reader.expect(start + end - reader.position, tensorNamed(name));
  }
  for (const { name, offset, read } of plans) {
    await reader.pour(start + offset - reader.position, tensorNamed(name));
    tensors.set(name, await read(load, reader));
  }
}

export interface GgufSettings {
  /** The later files of a split model, in order, where they cannot be found beside the first. */
  parts: readonly Source[];
}

async function readGguf(load: Load, reader: Reader, stream: Stream, { parts }: Partial<GgufSettings>): Promise<Gguf> {
  if (parts != null && !Array.isArray(parts)) load.run(() => expected("parts", "an array of sources", parts));
  const header = await readGgufHeader(reader);
  const { metadata } = header;
  const later = laterParts(stream, partCountOf(metadata), parts ?? undefined);
  if (later.length > 0) load.expectMore(undefined, (stream.size ?? 0) * (1 + later.length));
  const tensors = new Map<string, Tensor>();
  await readTensors(load, reader, header, tensors);
  for (const [index, source] of later.entries()) {
    await load.read(source, async (partReader, { size = 0 }) => {
      load.expectMore(undefined, size * (later.length - index));
      const part = await readGgufHeader(partReader);
      checkPart(part.metadata, index + 1, metadata);
      await readTensors(load, partReader, part, tensors);
    });
  }
  const count = metadata["split.tensors.count"] ?? tensors.size;
  if (later.length > 0 && count !== tensors.size)
    malformed(`the model has ${quote(count)} tensors, but its files hold ${tensors.size}`);
  return { tensors: Object.fromEntries(tensors), metadata };
}

/**
 * Reads a GGUF file, or all of a split model from its first. Quantized weights stay quantized, with exactly the
 * file's values.
 *
 * @example
 * ```ts
 * const describeModel = async (path: string) => {
 *   const { tensors, metadata } = await loadGguf(path);
 *   return [metadata["general.architecture"], tensors["token_embd.weight"].dtype];
 * };
 * await loadGguf(saveNpy(tensor(1))); // throws FormatError
 * ```
 */
export const loadGguf = loader<Gguf, GgufSettings>("loadGguf", readGguf, ["parts"]);
