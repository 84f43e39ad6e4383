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

/** Also downloads the rest of a split model, which the loader looks for beside its first file. */
async function ggufPath(repo: string, name: string): Promise<string> {
  const [, stem, count] = /^(.*)-00001-of-(\d{5})\.gguf$/.exec(name) ?? [];
  for (let part = 2; part <= Number(count); part++)
    await modelPath(repo, `${stem}-${String(part).padStart(5, "0")}-of-${count}.gguf`);
  return modelPath(repo, name);
}

export async function loadLanguageModel({ model, precision }: { model: string; precision: string }): Promise<Llama> {
  const settings = { precision: parsePrecision(precision) };
  await init();
  if (!/\.gguf$/i.test(model)) return loadLlama(modelFiles(model), settings);
  const [, repo, name] = /^(\w[^/:]*\/[^/]+)\/(.+)$/.exec(model) ?? [];
  return loadLlamaGguf(repo && !existsSync(model) ? await ggufPath(repo, name) : model, settings);
}
