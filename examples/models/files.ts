import { type LoadOptions, loadSafetensors, type NamedTensors } from "smolder-tensor/io";
import { Config } from "./config.js";

/** Gives a file of a model by its name, or a 404. On a page: `(name) => fetch(folderUrl + name)`. */
export type ModelFiles = (name: string) => Promise<Response>;

/** What every model's `load` takes. The progress is that of each file of weights. */
export type LoadSettings = NonNullable<LoadOptions>;

const NOT_FOUND = 404;

/** Undefined if the model has no such file. */
export async function readOptionalText(files: ModelFiles, name: string): Promise<string | undefined> {
  const response = await files(name);
  if (response.status === NOT_FOUND) return undefined;
  if (!response.ok) throw new Error(`cannot get ${name}: the server answered HTTP ${response.status}`);
  return response.text();
}

export async function readOptionalJson<Content>(files: ModelFiles, name: string): Promise<Content | undefined> {
  const text = await readOptionalText(files, name);
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (cause) {
    throw new Error(`${name} is not JSON in UTF-8: ${(cause as Error).message}`, { cause });
  }
}

export async function readJson<Content>(files: ModelFiles, name: string): Promise<Content> {
  const content = await readOptionalJson<Content>(files, name);
  if (!content) throw new Error(`the model has no ${name}; check its name or folder`);
  return content;
}

/** Those of `model.safetensors`, or else of the shards that its index names. */
export async function loadTensors(files: ModelFiles, settings: LoadSettings): Promise<NamedTensors> {
  const whole = await files("model.safetensors");
  if (whole.status !== NOT_FOUND) return (await loadSafetensors(whole, settings)).tensors;
  const index = await readOptionalJson<{ weight_map?: Record<string, string> }>(files, "model.safetensors.index.json");
  if (!index?.weight_map) throw new Error("the model has no model.safetensors, nor an index of its shards");
  const tensors: NamedTensors = {};
  try {
    for (const name of new Set(Object.values(index.weight_map))) {
      const shard = await files(name);
      if (shard.status === NOT_FOUND) throw new Error(`the model has no ${name}, which its index names`);
      Object.assign(tensors, (await loadSafetensors(shard, settings)).tensors);
    }
  } catch (error) {
    for (const tensor of Object.values(tensors)) tensor.dispose();
    throw error;
  }
  return tensors;
}

export const readConfig = async (files: ModelFiles, name = "config.json"): Promise<Config> =>
  new Config(name, await readJson(files, name));

/** With no fields, if the model has no such file. */
export const readOptionalConfig = async (files: ModelFiles, name: string): Promise<Config> =>
  new Config(name, (await readOptionalJson(files, name)) ?? {});
