// A model that llama.cpp has split into files. The first has the metadata, and each says which of how many it is.
import { fileBeside } from "./beside.js";
import { isCount } from "./elements.js";
import type { GgufValue } from "./gguf-header.js";
import { malformed, quote } from "./refusal.js";
import type { Source, Stream } from "./source.js";

type Metadata = Record<string, GgufValue>;

/** The count is stored in 16 bits. */
const MOST_PARTS = 0xffff;

/** How many files a model has, if this one is its first. Any other file stands alone. */
export function partCountOf(metadata: Metadata): number {
  const count = metadata["split.count"] ?? 1;
  if (!isCount(count) || count > MOST_PARTS) malformed(`split.count is ${quote(count)}, which is no count of files`);
  // Merging a model's files leaves a count of 0.
  return (metadata["split.no"] ?? 0) === 0 ? Math.max(count, 1) : 1;
}

const suffixOf = (index: number, count: number): string =>
  `-${String(index + 1).padStart(5, "0")}-of-${String(count).padStart(5, "0")}.gguf`;

/** The files after the first: those that the caller gave, or else those with llama.cpp's names beside it. */
export function laterParts(stream: Stream, count: number, given: readonly Source[] | undefined): readonly Source[] {
  if (given && given.length !== count - 1)
    malformed(`the file is followed by ${count - 1} more, but \`parts\` has ${given.length}`);
  if (given || count === 1) return given ?? [];
  const { location = "" } = stream;
  const name = (typeof location === "string" ? location : location.pathname).replace(/^.*[/\\]/s, "");
  const suffix = suffixOf(0, count);
  if (!name.endsWith(suffix)) {
    const cure = `give its path or URL, ending in ${suffix}, or the other files as the option \`parts\``;
    malformed(`this is the first of a model's ${count} files; ${cure}`);
  }
  // A URL's percent signs stand for the bytes of UTF-8, and a stray one for itself.
  const plain =
    typeof location === "string" ? name : new URLSearchParams(`=${name.replace(/[+&]/g, encodeURIComponent)}`).get("");
  const stem = (plain as string).slice(0, -suffix.length);
  return Array.from({ length: count - 1 }, (_, i) => fileBeside(stream, stem + suffixOf(i + 1, count), "the file"));
}

export function checkPart(metadata: Metadata, index: number, first: Metadata): void {
  const isOfModel = ["split.count", "split.tensors.count"].every((key) => metadata[key] === first[key]);
  if (!isOfModel || metadata["split.no"] !== index)
    malformed(`it is not file ${index + 1} of this model's ${first["split.count"]}`);
}
