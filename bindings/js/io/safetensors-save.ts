import { expected, flag, type Options, options } from "../core/arguments.js";
import { bitsOf, type PlainDType } from "../core/dtype.js";
import { entry } from "../core/entry.js";
import { ArgumentError } from "../core/errors.js";
import { scoped } from "../core/scope.js";
import type { Tensor } from "../core/tensor.js";
import { downloadBytes } from "../core/transfer.js";
import { refuse } from "../core/wasm.js";
import { entriesOf, type NamedTensors, newFile } from "./elements.js";
import { viewOf } from "./reader.js";
import { DTYPE_NAMES, isStringRecord, METADATA_KEY } from "./safetensors-header.js";
import { QUANTIZED_KEY, takeApart } from "./safetensors-quantized.js";
import { TIED_KEY, withoutTies } from "./safetensors-tied.js";

function encode(entries: [string, Tensor][], metadata: Record<string, string>): Uint8Array<ArrayBuffer> {
  // Widest first, after a header of whole 8-byte words, aligns every tensor for readers that map the file.
  entries.sort(([, a], [, b]) => bitsOf(b.dtype) - bitsOf(a.dtype));
  const fields = new Map<string, unknown>(Object.keys(metadata).length > 0 ? [[METADATA_KEY, metadata]] : []);
  let end = 0;
  for (const [name, { dtype, shape, nbytes }] of entries) {
    if (name === METADATA_KEY) refuse(ArgumentError, `the format reserves the name "${name}"; rename that tensor`);
    fields.set(name, { dtype: DTYPE_NAMES[dtype as PlainDType], shape, data_offsets: [end, end + nbytes] });
    end += nbytes;
  }
  const header = new TextEncoder().encode(JSON.stringify(Object.fromEntries(fields)));
  let offset = 8 + 8 * Math.ceil(header.length / 8);
  const file = newFile(offset + end);
  viewOf(file).setUint32(0, offset - 8, true);
  file.fill(" ".charCodeAt(0), 8, offset).set(header, 8);
  for (const [, tensor] of entries) {
    downloadBytes(tensor, file.subarray(offset));
    offset += tensor.nbytes;
  }
  return file;
}

/**
 * The bytes of a safetensors file. A quantized tensor is stored in parts, from which `loadSafetensors`
 * restores it bit for bit. A tensor that has several names, such as a tied weight, is stored under the first, and
 * gets the others back on loading; `deduplicate: false` stores it under each, for readers that need them all.
 *
 * @example
 * ```ts
 * const file = saveSafetensors({ weight: ones([2, 3]) }, { metadata: { format: "pt" } });
 * (await loadSafetensors(file)).tensors.weight.shape; // [2, 3]
 * ```
 */
export const saveSafetensors = entry(
  "saveSafetensors",
  (
    tensors: NamedTensors,
    settings?: Options<{ metadata: Record<string, string>; deduplicate: boolean }>,
  ): Uint8Array<ArrayBuffer> => {
    const given = options(settings, ["metadata", "deduplicate"]);
    const metadata = given.metadata ?? {};
    const deduplicate = flag(given.deduplicate ?? true, "deduplicate");
    if (!isStringRecord(metadata)) expected("metadata", "an object whose values are strings", metadata);
    for (const key of [QUANTIZED_KEY, TIED_KEY])
      if (key in metadata) refuse(ArgumentError, `the metadata key "${key}" is reserved`);
    return scoped("saveSafetensors", () => {
      const entries = entriesOf(tensors);
      const untied = deduplicate ? withoutTies(entries) : { distinct: entries, metadata: {} };
      const apart = takeApart(untied.distinct, new Set(entries.map(([name]) => name)));
      return encode(apart.plain, { ...metadata, ...apart.metadata, ...untied.metadata });
    });
  },
);
