import { isPlainObject } from "../core/arguments.js";
import type { Tensor } from "../core/tensor.js";
import { fileBeside } from "./beside.js";
import { isCount, type NamedTensors, readElements, tensorNamed } from "./elements.js";
import { type Load, loader } from "./load.js";
import type { Reader } from "./reader.js";
import {
  asCharacters,
  checkHeaderSize,
  checkTensorCount,
  HEAD_BYTES,
  MOST_HEADER_BYTES,
  malformed,
  quote,
  wrongFormat,
} from "./refusal.js";
import { isStringRecord, parseJsonObject, readHeader } from "./safetensors-header.js";
import { assembliesOf, QUANTIZED_KEY } from "./safetensors-quantized.js";
import { TIED_KEY, tieAgain } from "./safetensors-tied.js";
import type { Stream } from "./source.js";

/** What `loadSafetensors` gives. */
export interface Safetensors {
  tensors: NamedTensors;
  metadata: Record<string, string>;
}

async function readFile(load: Load, reader: Reader): Promise<Safetensors> {
  const { entries, metadata: stored } = await readHeader(reader);
  const { [QUANTIZED_KEY]: description, [TIED_KEY]: ties, ...metadata } = stored;
  const assemblies = assembliesOf(description, entries);
  const tensors = new Map<string, Tensor>();
  for (const entry of entries) {
    const assembly = assemblies.get(entry.name);
    const tensor = await (assembly ? assembly.read(load, reader, entry) : readElements(load, reader, entry));
    if (tensor) tensors.set((assembly ?? entry).name, tensor);
  }
  if ((await reader.peek(1)).length > 0) {
    malformed(`the header accounts for ${reader.position} bytes, but the file is longer`);
  }
  tieAgain(load, ties, tensors);
  return { tensors: Object.fromEntries(tensors), metadata };
}

async function readShards(load: Load, reader: Reader, stream: Stream): Promise<Safetensors> {
  checkHeaderSize(reader.size ?? 0);
  const text = await reader.peek(MOST_HEADER_BYTES + 1);
  checkHeaderSize(text.length);
  const index = parseJsonObject(text, "the shard index");
  const places = index.weight_map;
  if (!isStringRecord(places)) wrongFormat(text, "a safetensors file, nor a shard index with a weight_map");
  checkTensorCount(Object.keys(places).length);
  const sources = new Map(Object.values(places).map((file) => [file, fileBeside(stream, file, "the shard")]));

  const total = isPlainObject(index.metadata) ? index.metadata.total_size : undefined;
  load.expectMore(isCount(total) ? total : undefined);
  const tensors = new Map<string, Tensor>();
  let metadata = {};
  for (const [file, source] of sources) {
    const shard = await load.read(source, (shardReader) => readFile(load, shardReader));
    metadata = { ...metadata, ...shard.metadata };
    for (const [name, tensor] of Object.entries(shard.tensors)) {
      if (places[name] === file) tensors.set(name, tensor);
      else tensor.dispose();
    }
  }
  for (const [name, file] of Object.entries(places)) {
    if (!tensors.has(name)) malformed(`the index puts ${tensorNamed(name)} in ${quote(file)}, which lacks it`);
  }
  return { tensors: Object.fromEntries(tensors), metadata };
}

/**
 * Reads a safetensors file, or all the shards that an index such as `model.safetensors.index.json` names.
 *
 * @example
 * ```ts
 * const file = saveSafetensors({ bias: tensor([1, 2]) }, { metadata: { epoch: "3" } });
 * const { tensors, metadata } = await loadSafetensors(file);
 * tensors.bias.toArray(); // [1, 2]
 * metadata.epoch; // "3"
 * ```
 */
export const loadSafetensors = loader("loadSafetensors", async (load, reader, stream) => {
  // A header's length may begin with a brace too, but it has zeros.
  const isIndex = /^(\xef\xbb\xbf)?\s*\{[^\0]*$/.test(asCharacters(await reader.peek(HEAD_BYTES)));
  return isIndex ? readShards(load, reader, stream) : readFile(load, reader);
});
