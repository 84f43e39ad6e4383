import { init, scope, stack, type Tensor, tensor } from "smolder-tensor";
import { MiniLM } from "../../../../examples/models/minilm.js";
import type { Blobs } from "../../lib/downloads.js";
import { Problem } from "../../lib/problem.js";
import { filesOf } from "./blob-files.js";
import { isMostlyLatin, type Passage, passagesOf } from "./passages.js";

await init();

const SHOWN = 5;
const PASSAGES_PER_CALL = 16;

let model: MiniLM;
let unknownToken: number;

/** The text that is being read. It outlasts a Stop and a new query. */
let reading = { text: "", passages: [] as Passage[], done: 0 };
/** By passage, so that an edit has only its own line read again. Null is for one that the model cannot read. */
let embeddings = new Map<string, Float32Array | null>();
let index: { texts: string[]; matrix: Tensor; unreadable: Passage[] } | undefined;

export async function load(blobs: Blobs): Promise<void> {
  model = await MiniLM.load(filesOf(blobs), { precision: "int8" });
  unknownToken = JSON.parse(await blobs["tokenizer.json"].text()).model.vocab["[UNK]"];
}

/** All that the model cannot read looks alike to it, and so would match perfectly. */
function isReadable(text: string): boolean {
  const tokens = model.tokenize(text).slice(1, -1);
  return (
    isMostlyLatin(text) && 2 * tokens.filter((token) => token !== unknownToken).length >= Math.max(1, tokens.length)
  );
}

export function begin(text: string): void {
  if (text === reading.text) return;
  reading = { text, passages: passagesOf(text), done: 0 };
  const texts = new Set(reading.passages.map((passage) => passage.text));
  embeddings = new Map([...embeddings].filter(([known]) => texts.has(known)));
  index?.matrix.dispose();
  index = undefined;
}

/** Reads a few more passages, and tells how far it is. */
export function read() {
  const { passages } = reading;
  const batch: string[] = [];
  for (; reading.done < passages.length && batch.length < PASSAGES_PER_CALL; reading.done++) {
    const { text } = passages[reading.done];
    if (embeddings.has(text)) continue;
    if (isReadable(text)) batch.push(text);
    else embeddings.set(text, null);
  }
  scope(() => {
    for (const [place, row] of model.embed(batch).unbind().entries())
      embeddings.set(batch[place], row.data<Float32Array>());
  });
  return { done: reading.done, total: passages.length };
}

function indexOf(passages: Passage[]) {
  const texts = passages.map(({ text }) => text).filter((text) => embeddings.get(text));
  if (texts.length === 0) throw new Problem("The model reads English, and can read none of this text.");
  const matrix = scope(() => stack(texts.map((text) => tensor(embeddings.get(text) as Float32Array))));
  return { texts, matrix, unreadable: passages.filter(({ text }) => !embeddings.get(text)) };
}

export function search(query: string) {
  if (!isReadable(query)) throw new Problem("The model reads English, and cannot read this query.");
  index ??= indexOf(reading.passages);
  const { texts, matrix, unreadable } = index;
  const start = performance.now();
  const hits = scope(() => {
    const { values, indices } = matrix.matmul(model.embed([query]).slice(0)).topk(Math.min(SHOWN, texts.length));
    const scores = values.toArray<number[]>();
    return indices.toArray<number[]>().map((row, place) => ({ text: texts[row], score: scores[place] }));
  });
  const skipped = unreadable.length > 0 ? { count: unreadable.length, first: unreadable[0] } : undefined;
  return { hits, searched: texts.length, skipped, ms: performance.now() - start };
}
