// Quantized tensors in safetensors, which has no dtype for them: each is stored as plain parts, and one key of
// the metadata says which belong together. docs/files.md states the convention.
import { isPlainObject } from "../core/arguments.js";
import { FormatError } from "../core/errors.js";
import type { Tensor } from "../core/tensor.js";
import { allocate, bytesOf, checkShape, type NamedTensors, readElements, tensorNamed } from "./elements.js";
import type { Load } from "./load.js";
import { emptyFromParts, fromParts, partsOf, type QuantizedSettings, writeCodes } from "./quantized.js";
import type { Reader } from "./reader.js";
import { malformed } from "./refusal.js";
import { describe, type Entry, isStringRecord, parseDescription } from "./safetensors-header.js";

export const QUANTIZED_KEY = "smolder.quantized";

/** Plain tensors in place of the quantized ones, and the metadata that describes those. Parts avoid `taken` names. */
export function takeApart(
  entries: [string, Tensor][],
  taken: Set<string>,
): {
  plain: [string, Tensor][];
  metadata: Record<string, string>;
} {
  const described = new Map<string, object>();
  const plain = entries.flatMap(([name, tensor]): [string, Tensor][] => {
    if (!tensor.quantization) return [[name, tensor]];
    const { settings, tensors } = partsOf(tensor);
    const parts: Record<string, string> = {};
    described.set(name, { ...settings, parts });
    return Object.entries(tensors).map(([part, stored]) => {
      parts[part] = `${name}.${part}`;
      while (taken.has(parts[part])) parts[part] += "_";
      taken.add(parts[part]);
      return [parts[part], stored];
    });
  });
  return { plain, metadata: describe(QUANTIZED_KEY, described) };
}

/** A quantized tensor whose parts are arriving. */
export class Assembly {
  private readonly arrived = new Map<string, Tensor>();

  constructor(
    readonly name: string,
    private readonly settings: QuantizedSettings,
    /** What each stored tensor is to it, such as "codes". */
    private readonly roles: Map<string, string>,
  ) {}

  /** Reads a part. With the last it frees them all, and gives the whole. */
  async read(load: Load, reader: Reader, entry: Entry): Promise<Tensor | undefined> {
    const role = this.roles.get(entry.name) as string;
    if (role === "codes" && entry.float8 === undefined && this.arrived.size === this.roles.size - 1) {
      // The usual order, in which the codes need no copy.
      const bytes = bytesOf(entry);
      const make = () => this.finish((tables) => emptyFromParts(this.settings, entry, tables));
      const tensor = await allocate(load, reader, entry.what, bytes, make);
      await reader.pour(bytes, entry.what, (piece, offset) => writeCodes(tensor, offset, piece));
      return tensor;
    }
    this.arrived.set(role, await readElements(load, reader, entry));
    if (this.arrived.size < this.roles.size) return undefined;
    return load.make(() => this.finish((parts) => fromParts(this.settings, parts)));
  }

  private finish(make: (parts: NamedTensors) => Tensor): Tensor {
    try {
      return make(Object.fromEntries(this.arrived));
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      return malformed(`${tensorNamed(this.name)}: ${error.message.replace(/^(\w+: )+/, "")}`);
    } finally {
      for (const tensor of this.arrived.values()) tensor.dispose();
    }
  }
}

/** The assembly that each part belongs to, by the part's name. */
export function assembliesOf(description: string | undefined, entries: Entry[]): Map<string, Assembly> {
  const assemblies = new Map<string, Assembly>();
  const tensors = parseDescription(QUANTIZED_KEY, description);
  const stored = new Set(entries.map(({ name }) => name));
  const unclaimed = new Set(stored);
  for (const [name, fields] of Object.entries(tensors)) {
    const what = `the quantized ${tensorNamed(name)}`;
    if (stored.has(name)) malformed(`${what} has the name of another`);
    const { parts, ...settings } = (isPlainObject(fields) ? fields : {}) as QuantizedSettings & Record<string, unknown>;
    if (!isStringRecord(parts) || parts.codes === undefined) malformed(`${what} lists no codes among its parts`);
    checkShape(settings.shape, what);
    const roles = new Map(Object.entries(parts).map(([role, part]) => [part, role]));
    const assembly = new Assembly(name, settings, roles);
    for (const part of Object.values(parts)) {
      if (!unclaimed.delete(part)) malformed(`${what} needs ${tensorNamed(part)}, which is missing or already used`);
      assemblies.set(part, assembly);
    }
  }
  return assemblies;
}
