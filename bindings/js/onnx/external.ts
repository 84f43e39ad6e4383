// Tensors whose bytes lie in other files.
import { isTensor } from "../core/tensor.js";
import { fileBeside } from "../io/beside.js";
import { isCount } from "../io/elements.js";
import type { Load } from "../io/load.js";
import { malformed, quote } from "../io/refusal.js";
import type { Source, Stream } from "../io/source.js";
import type { TensorProto } from "./proto.js";
import { type Layout, layoutOf, pourTensor, requireStoredBytes } from "./tensors.js";

/** Sources by the names that a model's file gives them. */
export type ExternalData = Readonly<Record<string, Source>>;

interface Part {
  proto: TensorProto;
  layout: Layout;
  offset: number;
}

const withoutDot = (name: string): string => name.replace(/^(\.\/)+/, "");

function partsByFile(protos: TensorProto[]): Map<string, Part[]> {
  const files = new Map<string, Part[]>();
  for (const proto of protos) {
    const layout = layoutOf(proto);
    const entries = new Map(proto.externalData?.map(({ key, value }) => [key, value]));
    const location = withoutDot(entries.get("location") ?? "");
    const offset = Number(entries.get("offset") ?? 0);
    if (!location || !isCount(offset)) malformed(`${layout.what} is external, but has no location or a wrong offset`);
    // ONNX Runtime reads a length of 0 as none.
    requireStoredBytes(layout, Number(entries.get("length") ?? 0) || layout.storedBytes);
    if (!files.has(location)) files.set(location, []);
    files.get(location)?.push({ proto, layout, offset });
  }
  for (const parts of files.values())
    parts.sort((a, b) => a.offset - b.offset || a.layout.storedBytes - b.layout.storedBytes);
  return files;
}

/** Sets the `elements` of each. Every file is read once, from front to back. */
export async function readExternal(
  load: Load,
  model: Stream,
  protos: TensorProto[],
  given: ExternalData,
): Promise<void> {
  const sources = new Map(Object.entries(given).map(([name, source]) => [withoutDot(name), source]));
  // All names are checked before any file is opened.
  const files = [...partsByFile(protos)].map(([name, parts]) => {
    if (!sources.has(name) && !model.location)
      malformed(`the external data ${quote(name)} cannot be found from bytes alone; pass it in externalData`);
    return { source: sources.get(name) ?? fileBeside(model, name, "the external data"), parts };
  });
  const endOf = ({ offset, layout }: Part) => offset + layout.storedBytes;
  if (files.length > 0) load.expectMore(files.reduce((sum, { parts }) => sum + endOf(parts[parts.length - 1]), 0));
  for (const { source, parts } of files) {
    await load.read(source, async (reader) => {
      let last: Part | undefined;
      for (const part of parts) {
        const { proto, layout, offset } = part;
        const earlier = last?.proto.elements;
        if (offset >= reader.position || layout.storedBytes === 0) {
          await reader.pour(Math.max(0, offset - reader.position), layout.what);
          proto.elements = await pourTensor(load, reader, layout);
          if (layout.storedBytes > 0) last = part;
        } else if (
          isTensor(earlier) &&
          last?.offset === offset &&
          endOf(last) === endOf(part) &&
          last.proto.dataType === proto.dataType
        ) {
          proto.elements = load.make(() => earlier.reshape(layout.shape)); // Tied weights may be stored once.
        } else {
          malformed(`${layout.what} overlaps ${last?.layout.what}`);
        }
      }
    });
  }
}
