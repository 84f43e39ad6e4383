import { cat, init, scope, type Tensor } from "smolder-tensor";
import { MiniLM } from "../../../../examples/models/minilm.js";
import { filesOf } from "./blob-files.js";
import type { Blobs } from "./files.js";

await init();

const SHOWN = 5;

let model: MiniLM;
let indexed: { lines: string[]; embeddings: Tensor }[] = [];

export async function load(blobs: Blobs): Promise<void> {
  model = await MiniLM.load(filesOf(blobs), { precision: "int8" });
}

export function clear(): void {
  for (const { embeddings } of indexed) embeddings.dispose();
  indexed = [];
}

export function add(lines: string[]): void {
  indexed.push({ lines, embeddings: model.embed(lines) });
}

export function search(query: string) {
  const start = performance.now();
  const lines = indexed.flatMap((part) => part.lines);
  return scope(() => {
    const cosines = cat(indexed.map((part) => part.embeddings)).matmul(model.embed([query]).slice(0));
    const { values, indices } = cosines.topk(Math.min(SHOWN, lines.length));
    const scores = values.toArray<number[]>();
    const hits = indices.toArray<number[]>().map((index, place) => ({ text: lines[index], score: scores[place] }));
    return { hits, searched: lines.length, ms: performance.now() - start };
  });
}
