// The options that choose a language model, for the programs that run one.
import { existsSync } from "node:fs";
import { init } from "smolder-tensor";
import { parsePrecision } from "./command.js";
import { modelFiles, modelPath } from "./hub.js";
import type { Llama } from "./models/llama.js";
import { LLAMA_REPO, loadLlama, loadLlamaGguf } from "./models/llama-files.js";

export const MODEL_USAGE = "[--precision float|int8|int4] [--model NAME|FOLDER|FILE.gguf|NAME/FILE.gguf]";

export const MODEL_OPTIONS = {
  model: { type: "string", default: LLAMA_REPO },
  precision: { type: "string", default: "float" },
  help: { type: "boolean" },
} as const;

export async function loadLanguageModel({ model, precision }: { model: string; precision: string }): Promise<Llama> {
  const settings = { precision: parsePrecision(precision) };
  await init();
  if (!/\.gguf$/i.test(model)) return loadLlama(modelFiles(model), settings);
  const [, repo, name] = /^(\w[^/:]*\/[^/]+)\/(.+)$/.exec(model) ?? [];
  return loadLlamaGguf(repo && !existsSync(model) ? await modelPath(repo, name) : model, settings);
}
