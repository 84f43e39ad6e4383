// What sentence-transformers does around an encoder, as a model's files describe it.
import type { Tensor } from "smolder-tensor";
import type { Config } from "./config.js";
import { type ModelFiles, readConfig, readOptionalConfig, readOptionalJson } from "./files.js";

/** From `[sentence, token, feature]` to `[sentence, feature]`. */
export type Pooling = (tokens: Tensor) => Tensor;

/** Each with its name and its older flag, in the order in which the results of several flags are joined. */
const POOLINGS: [name: string, flag: string, pool: Pooling][] = [
  ["cls", "cls_token", (x) => x.slice(null, 0)],
  ["max", "max_tokens", (x) => x.max(1)],
  ["mean", "mean_tokens", (x) => x.mean(1)],
  ["mean_sqrt_len_tokens", "mean_sqrt_len_tokens", (x) => x.sum(1).div(Math.sqrt(x.shape[1]))],
];

export type Role = "query" | "document";

export interface SentenceConfig {
  /** The encoder's own files, which may lie in a folder. */
  files: ModelFiles;
  poolings: Pooling[];
  /** Longer texts are cut. */
  mostTokens?: number;
  isLowerCased: boolean;
  /** What goes before a text. */
  prompts: Record<Role, string>;
}

function poolingsOf(config: Config): Pooling[] {
  config.requireNeutral({ pooling_mode_weightedmean_tokens: false, pooling_mode_lasttoken: false });
  const named =
    config.get("pooling_mode") &&
    config.choice(
      "pooling_mode",
      POOLINGS.map(([name]) => name),
    );
  const chosen = POOLINGS.filter(([name, flag]) =>
    named ? name === named : config.flag(`pooling_mode_${flag}`, name === "mean"),
  );
  return chosen.length > 0 ? chosen.map(([, , pool]) => pool) : config.refuse("pooling_mode", "needs one");
}

function promptsOf(config: Config): Record<Role, string> {
  const prompts = config.section("prompts");
  const first = (...names: unknown[]) => String(names.map((name) => prompts.get(String(name))).find(Boolean) ?? "");
  const fallback = config.get("default_prompt_name");
  return { query: first("query", fallback), document: first("document", "passage", "corpus", fallback) };
}

/** A model with no modules.json is a bare encoder, whose tokens are averaged. */
export async function loadSentenceConfig(files: ModelFiles): Promise<SentenceConfig> {
  const modules = await readOptionalJson<{ type: string; path: string }[]>(files, "modules.json");
  if (!modules)
    return { files, poolings: [(x) => x.mean(1)], isLowerCased: false, prompts: { query: "", document: "" } };
  const kinds = modules.map(({ type }) => type.replace(/^sentence_transformers\..*\./, "")).join(", ");
  if (!/^Transformer, Pooling(, Normalize)?$/.test(kinds))
    throw new Error(`modules.json lists ${kinds}, and this example runs only Transformer, Pooling and Normalize`);
  const [encoderFolder, poolingFolder] = modules.map(({ path }) => path && `${path}/`);
  const encoder = await readOptionalConfig(files, `${encoderFolder}sentence_bert_config.json`);
  const pooling = await readConfig(files, `${poolingFolder}config.json`);
  const whole = await readOptionalConfig(files, "config_sentence_transformers.json");
  // Embeddings of unit length rank alike by all three.
  whole.choice(
    "similarity_fn_name",
    kinds.endsWith("Normalize") ? ["cosine", "dot", "euclidean"] : ["cosine"],
    "cosine",
  );
  whole.requireNeutral({ truncate_dim: undefined });
  const prompts = promptsOf(whole);
  if (prompts.query || prompts.document) pooling.requireNeutral({ include_prompt: true });
  return {
    files: (name) => files(encoderFolder + name),
    poolings: poolingsOf(pooling),
    mostTokens: encoder.get("max_seq_length") === undefined ? undefined : encoder.number("max_seq_length"),
    isLowerCased: encoder.flag("do_lower_case"),
    prompts,
  };
}
