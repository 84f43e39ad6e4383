// Times one library on one model. It runs in Node and in a page.
//
// A library's module exports `minilm`, `resnet` and `llama`. Each takes a job and a host, loads the model, and
// gives a function that runs it once. That gives an `answer`, to check against the others', and for `llama` also
// its two rates.
import { measure } from "../lib/measure.js";

const LIBRARIES = {
  smolder: () => import("./smolder.js"),
  ort: () => import("./ort.js"),
  wllama: () => import("./wllama.js"),
};

/** The first run warms the engine up, and counts only if it is so slow that it uses up the budget. */
async function bestRates(run, budgetMs) {
  const best = { prompt: 0, generation: 0 };
  const start = performance.now();
  for (let count = 0; ; count++) {
    const { answer, prompt, generation } = await run();
    best.prompt = Math.max(best.prompt, prompt);
    best.generation = Math.max(best.generation, generation);
    if (performance.now() - start > budgetMs * (count === 0 ? 2 : 1)) return { answer, ...best };
  }
}

export async function runTrial(job, host) {
  const run = await (await LIBRARIES[job.library]())[job.model](job, host);
  if (job.model === "llama") return bestRates(run, job.budgetMs);
  const { answer } = await run();
  const ms = await measure(run, job.budgetMs / 2);
  return { answer: Array.from(answer), ms };
}
