// The tables of language models: through transformers.js beside ONNX Runtime Web, and from GGUF files beside wllama.
import { existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { MODEL_CACHE, modelFiles, modelPath } from "../../examples/hub.ts";
import { LLAMA_REPO } from "../../examples/models/llama-files.ts";
import { loadTokenizer } from "../../examples/models/tokenizer.ts";
import { pythonWith } from "../../scripts/lib/python.js";
import { root, run, say } from "../../scripts/lib/run.js";
import { appModel } from "../../tests/apps/models.js";
import { startTable } from "../lib/report.js";
import { cellsOf, checkedTrial, megabytes } from "./report.js";

const CONTEXT_TOKENS = 500;
const NEW_TOKENS = 32;
const GGUF_PROMPT_TOKENS = 64;
const GGUF_NEW_TOKENS = 16;
/** Each library rounds in its own way, so quantized texts part after a while. */
const AGREED_TOKENS = 3;

const STORY = readFileSync(join(root, "examples/data/ferry.txt"), "utf8").trim();

const HEAD = ["Generated tokens/s", "", "Prompt tokens/s", ""];
const rateCells = (pair) => ["generation", "prompt"].flatMap((rate) => cellsOf(pair, (result) => result[rate], true));

/** Ours, then the peer's if it `agrees` with ours. */
async function pairOf(host, job, peer, agrees) {
  const first = await checkedTrial(host, { ...job, library: "smolder" });
  const ours = first?.answer;
  const faultOf = (theirs) => !agrees(ours, theirs) && `it generated ${theirs}, and we ${ours}`;
  return [first, peer && first && (await checkedTrial(host, { ...job, library: peer }, faultOf))];
}

export async function generationTable(host, { isWanted, isMarkdown, peers, threads }) {
  const head = [`transformers.js, ${CONTEXT_TOKENS} tokens`, ...HEAD, "Peak, MB", ""];
  const print = startTable(head, [28, 19, 7, 16, 7, 13, 7], isMarkdown);
  for (const [name, dtype] of [
    ["smollm2", "fp32"],
    ["smollm2", "q4"],
    ["distilgpt2", "fp32"],
  ]) {
    if (!isWanted(`${name} ${dtype}`)) continue;
    await appModel(name);
    const lengths = { contextTokens: CONTEXT_TOKENS, newTokens: NEW_TOKENS };
    const job = { trial: "generation", name, dtype, text: `${STORY}\n\n${STORY}`, ...lengths, threads };
    const start = (tokens) => String(dtype === "fp32" ? tokens : tokens.slice(0, AGREED_TOKENS));
    const pair = await pairOf(host, job, peers && "ort", (ours, theirs) => start(ours) === start(theirs));
    print([`${name} ${dtype}`, ...rateCells(pair), ...cellsOf(pair, megabytes)]);
  }
  console.log("\nA cell has our figure, then ONNX Runtime Web's.");
}

/** Its path within the cache of models. */
async function ggufFile(type) {
  const name = `exported/llama-${type}.gguf`;
  const path = join(MODEL_CACHE, name);
  if (existsSync(path)) return name;
  for (const file of ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"])
    await modelPath(LLAMA_REPO, file);
  say(`exporting ${path} (once)`);
  mkdirSync(dirname(path), { recursive: true });
  const python = pythonWith("export", join(root, "bench/models/requirements.txt"));
  run(python, [join(root, "examples/to_gguf.py"), join(MODEL_CACHE, LLAMA_REPO), type, `${path}.partial`]);
  renameSync(`${path}.partial`, path);
  return name;
}

export async function ggufTable(host, { isWanted, isMarkdown, peers, threads, budgetMs }) {
  const tokenizer = await loadTokenizer(modelFiles(LLAMA_REPO));
  const prompt = tokenizer.encode(STORY).ids.slice(0, GGUF_PROMPT_TOKENS);
  const request = { prompt, promptText: tokenizer.decode(prompt), newTokens: GGUF_NEW_TOKENS };
  const print = startTable(["GGUF", ...HEAD], [28, 19, 7, 16, 7], isMarkdown);
  for (const type of ["F32", "Q8_0", "Q4_0"].filter((each) => isWanted(`smollm2 ${each}`))) {
    const job = { trial: "gguf", path: await ggufFile(type), ...request, threads, budgetMs };
    const agrees = (ours, theirs) =>
      theirs.startsWith(tokenizer.decode(ours.slice(0, type === "F32" ? AGREED_TOKENS : 1)));
    print([`smollm2 ${type}`, ...rateCells(await pairOf(host, job, peers && "wllama", agrees))]);
  }
  console.log("\nA cell has our figure, then wllama's.");
}
