// A message in the format that a model was tuned on, which its files give as a Jinja template.
import { Template } from "@huggingface/jinja";
import { type ModelFiles, readOptionalJson, readOptionalText } from "./files.js";
import { type TokenizerConfig, textOfToken } from "./tokenizer.js";

/** The text of a user's message, up to where the reply begins. It has all the special tokens that it needs. */
export type ChatFormat = (message: string) => string;

function formatOf(template: unknown, tokens: Record<string, string | undefined>): ChatFormat {
  return (content) => {
    if (typeof template !== "string") throw new Error("the model has no chat template; continue a text with --raw");
    return new Template(template).render({
      messages: [{ role: "user", content }],
      add_generation_prompt: true,
      ...tokens,
    });
  };
}

export async function loadChatFormat(files: ModelFiles): Promise<ChatFormat> {
  const config = (await readOptionalJson<TokenizerConfig>(files, "tokenizer_config.json")) ?? {};
  const { chat_template: given } = config;
  const inConfig = Array.isArray(given) ? given.find(({ name }) => name === "default")?.template : given;
  const tokens = { bos_token: textOfToken(config.bos_token), eos_token: textOfToken(config.eos_token) };
  return formatOf((await readOptionalText(files, "chat_template.jinja")) ?? inConfig, tokens);
}

export function chatFormatOfGguf(metadata: Record<string, unknown>): ChatFormat {
  const text = (kind: string) =>
    (metadata["tokenizer.ggml.tokens"] as string[])[metadata[`tokenizer.ggml.${kind}_token_id`] as number];
  return formatOf(metadata["tokenizer.chat_template"], { bos_token: text("bos"), eos_token: text("eos") });
}
