// What is timed: each model at each precision, and every library's set-ups for it. The best set-up counts.
import { readFileSync } from "node:fs";
import { modelFiles } from "../../examples/hub.ts";
import { LLAMA_REPO } from "../../examples/models/llama-files.ts";
import { MINILM_REPO } from "../../examples/models/minilm.ts";
import { RESNET_REPO } from "../../examples/models/resnet.ts";
import { loadTokenizer } from "../../examples/models/tokenizer.ts";
import { exported, hubFile, hubFolder } from "./files.js";

const PROMPT_TOKENS = 64;
const NEW_TOKENS = 16;

const textOf = (name) => readFileSync(new URL(`../../examples/data/${name}`, import.meta.url), "utf8").trim();

function cosine(a, b) {
  const dot = (x, y) => x.reduce((sum, value, i) => sum + value * y[i], 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

async function minilm(precision) {
  const tokenizer = await loadTokenizer(modelFiles(MINILM_REPO));
  const sentences = textOf("notes.txt")
    .split("\n")
    .map((line) => tokenizer.encode(line).ids);
  const path = await hubFile(
    "Xenova/all-MiniLM-L6-v2",
    precision === "float" ? "onnx/model.onnx" : "onnx/model_quantized.onnx",
  );
  return {
    job: { model: "minilm", precision, sentences },
    setups: [
      { library: "smolder", path: await hubFolder(MINILM_REPO) },
      ...[4, 16].map((batch) => ({ library: "ort", path, batch })),
    ],
    figures: { "sentences/s": ({ ms }) => (1000 * sentences.length) / ms },
    agrees: (ours, theirs) => cosine(ours, theirs) > (precision === "float" ? 0.9999 : 0.97),
  };
}

const resnet = async () => ({
  job: { model: "resnet" },
  setups: [
    { library: "smolder", path: await hubFolder(RESNET_REPO) },
    { library: "ort", path: await exported("resnet.onnx") },
  ],
  figures: { ms: ({ ms }) => ms },
  agrees: (ours, theirs) => ours.every((value, i) => Math.abs(value - theirs[i]) < 2e-3),
});

const GGUF_TYPES = { float: "F32", int8: "Q8_0", int4: "Q4_0" };

async function llama(precision) {
  const tokenizer = await loadTokenizer(modelFiles(LLAMA_REPO));
  const prompt = tokenizer.encode(textOf("ferry.txt")).ids.slice(0, PROMPT_TOKENS);
  const asText = (answer) => (typeof answer === "string" ? answer : tokenizer.decode(answer));
  return {
    job: { model: "llama", precision, prompt, promptText: asText(prompt), newTokens: NEW_TOKENS },
    setups: [
      { library: "smolder", path: await hubFolder(LLAMA_REPO) },
      { library: "ort", path: await exported(`llama-${precision}.onnx`) },
      {
        library: "wllama",
        path: await exported(`llama-${GGUF_TYPES[precision]}.gguf`),
      },
    ],
    figures: { "prompt tokens/s": (result) => result.prompt, "generated tokens/s": (result) => result.generation },
    // Each library rounds in its own way, so quantized texts may part at once. The float run checks the set-up.
    agrees: (ours, theirs) => precision !== "float" || asText(theirs).startsWith(asText(ours.slice(0, 3))),
  };
}

export const CASES = {
  "minilm float": () => minilm("float"),
  "minilm int8": () => minilm("int8"),
  "resnet18 float": resnet,
  "smollm2 float": () => llama("float"),
  "smollm2 int8": () => llama("int8"),
  "smollm2 int4": () => llama("int4"),
};
