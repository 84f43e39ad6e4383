// Prints the outcomes of pipelines: node node-main.js MODELS NAME...
import { readFileSync } from "node:fs";
import * as transformers from "@huggingface/transformers";
import { runPipeline } from "./pipelines.js";

const [models, ...names] = process.argv.slice(2);
const speech = new Float32Array(new Uint8Array(readFileSync(`${models}/speech.f32`)).buffer);
const outcomes = {};
for (const name of names) outcomes[name] = await runPipeline(transformers, name, models, speech);
console.log(JSON.stringify(outcomes));
