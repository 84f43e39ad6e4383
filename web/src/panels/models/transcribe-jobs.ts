import { init } from "smolder-tensor";
import { decodeStream } from "../../../../examples/models/generation.js";
import { loadTokenizer, type Tokenizer } from "../../../../examples/models/tokenizer.js";
import type { Blobs } from "../../lib/downloads.js";
import { filesOf } from "./blob-files.js";
import { Whisper } from "./whisper.js";

await init();

let model: Whisper;
let tokenizer: Tokenizer;
let pieces: Generator<string> | undefined;

export async function load(blobs: Blobs): Promise<void> {
  tokenizer = await loadTokenizer(filesOf(blobs));
  model = await Whisper.load(filesOf(blobs));
}

export function begin(samples: Float32Array): void {
  // This frees the keys and values of a window that was stopped.
  pieces?.return(undefined);
  pieces = decodeStream(tokenizer, model.transcribe(samples));
}

/** The next piece of the window's text, if there is one. */
export const next = (): string | undefined => pieces?.next().value;
