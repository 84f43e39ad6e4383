// Hugging Face's tokenizer, from a model's JSON files or from a GGUF file's metadata.
import { Tokenizer as HubTokenizer } from "@huggingface/tokenizers";
import { type ModelFiles, readJson } from "./files.js";

/** The part of it that the models use. */
export interface Tokenizer {
  encode(text: string, options?: { add_special_tokens?: boolean }): { ids: number[] };
  decode(ids: number[], options?: { skip_special_tokens?: boolean }): string;
  token_to_id(token: string): number | undefined;
}

export async function loadTokenizer(files: ModelFiles): Promise<Tokenizer> {
  return new HubTokenizer(
    await readJson<object>(files, "tokenizer.json"),
    await readJson<object>(files, "tokenizer_config.json"),
  );
}

const CONTROL_TOKEN = 3;
const BYTE_LEVEL = { type: "ByteLevel", add_prefix_space: false, trim_offsets: true, use_regex: true };

/** GGUF names the rule that splits text into words, and does not spell it out. */
const SPLITTERS = new Map<unknown, object[]>([
  ["gpt-2", [BYTE_LEVEL]],
  ["smollm", [{ type: "Digits", individual_digits: true }, BYTE_LEVEL]],
]);

export function tokenizerOfGguf(metadata: Record<string, unknown>): Tokenizer {
  const field = (name: string) => metadata[`tokenizer.ggml.${name}`];
  const pretokenizers = SPLITTERS.get(field("pre"));
  if (field("model") !== "gpt2" || !pretokenizers) {
    const known = [...SPLITTERS.keys()].join(" and ");
    throw new Error(`the file's tokenizer is ${field("model")} (${field("pre")}); this example knows gpt2 (${known})`);
  }
  const tokens = field("tokens") as string[];
  const types = field("token_type") as number[];
  const description = {
    added_tokens: tokens.flatMap((content, id) =>
      types[id] === CONTROL_TOKEN ? [{ id, content, special: true }] : [],
    ),
    normalizer: null,
    pre_tokenizer: { type: "Sequence", pretokenizers },
    post_processor: null,
    decoder: BYTE_LEVEL,
    model: { type: "BPE", vocab: Object.fromEntries(tokens.map((token, id) => [token, id])), merges: field("merges") },
  };
  return new HubTokenizer(description, { clean_up_tokenization_spaces: false });
}
