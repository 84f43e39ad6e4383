// The model files that the trials read, as paths within the cache. Each is downloaded or exported once.
import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { MODEL_CACHE, modelPath } from "../../examples/hub.ts";
import { LLAMA_REPO } from "../../examples/models/llama-files.ts";
import { MINILM_REPO } from "../../examples/models/minilm.ts";
import { RESNET_REPO } from "../../examples/models/resnet.ts";
import { pythonWith } from "../../scripts/lib/python.js";
import { run, say } from "../../scripts/lib/run.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

const SENTENCE_FILES = [
  "modules.json",
  "1_Pooling/config.json",
  "sentence_bert_config.json",
  "config_sentence_transformers.json",
];

export async function hubFolder(repo) {
  const names = [
    "config.json",
    "model.safetensors",
    ...(repo === RESNET_REPO ? [] : ["tokenizer.json", "tokenizer_config.json"]),
    ...(repo === MINILM_REPO ? SENTENCE_FILES : []),
  ];
  for (const name of names) await modelPath(repo, name);
  return repo;
}

export async function hubFile(repo, name) {
  await modelPath(repo, name);
  return `${repo}/${name}`;
}

/** A file that export.py writes. */
export async function exported(name) {
  const path = join(MODEL_CACHE, "exported", name);
  if (!existsSync(path)) {
    const repo = await hubFolder(name.startsWith("resnet") ? RESNET_REPO : LLAMA_REPO);
    say(`exporting ${path} (once)`);
    mkdirSync(dirname(path), { recursive: true });
    run(pythonWith("export", here("requirements.txt")), [here("export.py"), join(MODEL_CACHE, repo), path]);
  }
  return `exported/${name}`;
}
