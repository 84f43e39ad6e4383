// Hugging Face's tokenizer, from a model's JSON files or from a GGUF file's metadata.
import { Tokenizer as HubTokenizer } from "@huggingface/tokenizers";
import { type ModelFiles, readJson, readOptionalJson } from "./files.js";

/** The part of it that the models use. */
export interface Tokenizer {
  encode(text: string, options?: { add_special_tokens?: boolean }): { ids: number[] };
  decode(ids: number[], options?: { skip_special_tokens?: boolean; clean_up_tokenization_spaces?: boolean }): string;
  token_to_id(token: string): number | undefined;
}

type Token = string | { content: string } | null;

export interface TokenizerConfig {
  tokenizer_class?: string;
  do_lower_case?: boolean;
  add_bos_token?: boolean;
  add_eos_token?: boolean;
  bos_token?: Token;
  eos_token?: Token;
  chat_template?: string | { name: string; template: string }[];
}

export const textOfToken = (token?: Token): string | undefined => (typeof token === "string" ? token : token?.content);

/** A step that puts these tokens around each text. */
function wrapping(first: string | undefined, last: string | undefined): object {
  const special = (id?: string) => (id === undefined ? [] : [{ SpecialToken: { id, type_id: 0 } }]);
  return {
    type: "TemplateProcessing",
    single: [...special(first), { Sequence: { id: "A", type_id: 0 } }, ...special(last)],
  };
}

export async function loadTokenizer(files: ModelFiles): Promise<Tokenizer> {
  const description = await readJson<{ normalizer?: object; post_processor?: object }>(files, "tokenizer.json");
  const config = (await readOptionalJson<TokenizerConfig>(files, "tokenizer_config.json")) ?? {};
  // In transformers, these two classes let their config overrule tokenizer.json.
  const { tokenizer_class: kind = "", do_lower_case: lowercase } = config;
  if (kind.startsWith("BertTokenizer") && lowercase !== undefined)
    description.normalizer = { ...description.normalizer, lowercase };
  if (kind.startsWith("LlamaTokenizer")) {
    const { add_bos_token = true, bos_token = "<s>", add_eos_token, eos_token = "</s>" } = config;
    description.post_processor = wrapping(
      textOfToken(add_bos_token ? bos_token : null),
      textOfToken(add_eos_token ? eos_token : null),
    );
  }
  return new HubTokenizer(description, config);
}

const [CONTROL_TOKEN, USER_TOKEN] = [3, 4];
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
  const added = (kind: string) =>
    field(`add_${kind}_token`) ? tokens[field(`${kind}_token_id`) as number] : undefined;
  const description = {
    added_tokens: tokens.flatMap((content, id) =>
      [CONTROL_TOKEN, USER_TOKEN].includes(types[id]) ? [{ id, content, special: types[id] === CONTROL_TOKEN }] : [],
    ),
    normalizer: null,
    pre_tokenizer: { type: "Sequence", pretokenizers },
    post_processor: wrapping(added("bos"), added("eos")),
    decoder: BYTE_LEVEL,
    model: { type: "BPE", vocab: Object.fromEntries(tokens.map((token, id) => [token, id])), merges: field("merges") },
  };
  return new HubTokenizer(description, { clean_up_tokenization_spaces: false });
}
