import type { PlainDType } from "../core/dtype.js";
import type { Tensor } from "../core/tensor.js";
import { allocate, bytesOf, isCount, type NamedTensors, readElements, sizeOf, tensorNamed } from "./elements.js";
import { emptyGguf, GGUF_BLOCKS, writeGguf } from "./gguf-blocks.js";
import { type GgufValue, readGgufHeader, type TensorInfo } from "./gguf-header.js";
import { type Load, loader } from "./load.js";
import type { Reader } from "./reader.js";
import { malformed, quote } from "./refusal.js";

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
  const block = GGUF_BLOCKS[type];
  if (!block) {
    malformed(
      `${what} has the type ${type}; those supported are ${Object.keys({ ...PLAIN_TYPES, ...GGUF_BLOCKS }).join(", ")}`,
    );
  }
  if ((shape.at(-1) ?? 1) % block.length !== 0) {
    malformed(`${what} has the shape [${shape.join(", ")}], but a row of ${type} is whole blocks of ${block.length}`);
  }
  const bytes = (sizeOf(shape) / block.length) * block.bytes;
  async function read(load: Load, reader: Reader): Promise<Tensor> {
    const tensor = await allocate(load, reader, what, bytes, () => emptyGguf(type, shape));
    const write = (piece: Uint8Array, offset: number) =>
      load.run(() => writeGguf(tensor, type, offset / block.bytes, piece));
    await reader.pour(bytes, what, write, block.bytes);
    return tensor;
  }
  return { ...info, bytes, read };
}

async function readGguf(load: Load, reader: Reader): Promise<Gguf> {
  const { metadata, infos, isBigEndian } = await readGgufHeader(reader);
  const alignment = metadata["general.alignment"] ?? DEFAULT_ALIGNMENT;
  if (!isCount(alignment) || alignment === 0)
    malformed(`general.alignment is ${quote(alignment)}, not a whole number above 0`);
  const start = alignment * Math.ceil(reader.position / alignment);
  const plans = infos.map((info) => planOf(info, isBigEndian)).sort((a, b) => a.offset - b.offset || a.bytes - b.bytes);
  let end = 0;
  for (const { name, offset, bytes } of plans) {
    if (offset < end)
      malformed(`${tensorNamed(name)} overlaps another: its offset is ${offset}, and that one ends at ${end}`);
    end = offset + bytes;
    reader.expect(start + end - reader.position, tensorNamed(name));
  }
  const tensors = new Map<string, Tensor>();
  for (const { name, offset, read } of plans) {
    await reader.pour(start + offset - reader.position, tensorNamed(name));
    tensors.set(name, await read(load, reader));
  }
  return { tensors: Object.fromEntries(tensors), metadata };
}

/**
 * Reads a GGUF file. Quantized weights stay quantized, with exactly the file's values.
 *
 * @example
 * ```ts
 * const describeModel = async (path) => {
 *   const { tensors, metadata } = await loadGguf(path);
 *   return [metadata["general.architecture"], tensors["token_embd.weight"].dtype];
 * };
 * await loadGguf(saveNpy(tensor(1))); // throws FormatError
 * ```
 */
export const loadGguf = loader("loadGguf", readGguf);
