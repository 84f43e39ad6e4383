// A GGUF file, in the examples' Llama and in wllama, which is llama.cpp's wasm build. They run in a page.
import { init } from "smolder-tensor";
import { generateTokens } from "../../../examples/models/generation.ts";
import { loadLlamaGguf } from "../../../examples/models/llama-files.ts";

async function smolder({ path, prompt, newTokens, threads }, host) {
  await init({ threads });
  const model = await loadLlamaGguf(await fetch(host.locate(path)));
  return async () => {
    const times = [performance.now()];
    const answer = [];
    for await (const token of generateTokens(model, prompt, { temperature: 0 })) {
      times.push(performance.now());
      if (answer.push(token) > newTokens) break;
    }
    return {
      answer,
      prompt: (1000 * prompt.length) / (times[1] - times[0]),
      generation: (1000 * (answer.length - 1)) / (times.at(-1) - times[1]),
    };
  };
}

/** Its rates are those of its own clock, which leaves out the messages to its worker. */
async function wllama({ path, prompt, promptText, newTokens, threads }, host) {
  const model = await host.wllama();
  const settings = { n_threads: threads, n_gpu_layers: 0, n_ctx: 512, n_parallel: 1 };
  await model.loadModel([await (await fetch(host.locate(path))).blob()], settings);
  if (model.getNumThreads() !== threads) throw new Error(`wllama runs ${model.getNumThreads()} threads`);
  return async () => {
    const request = { prompt: promptText, max_tokens: newTokens + 1, temperature: 0, cache_prompt: false };
    const { choices, timings } = await model.createCompletion(request);
    if (timings.prompt_n !== prompt.length) throw new Error(`wllama read ${timings.prompt_n} tokens`);
    return { answer: choices[0].text, prompt: timings.prompt_per_second, generation: timings.predicted_per_second };
  };
}

/** The first run warms the engine up. */
export async function runGguf(job, host) {
  const run = await { smolder, wllama }[job.library](job, host);
  const runs = [await run()];
  for (const end = performance.now() + job.budgetMs; runs.length < 2 || performance.now() < end; )
    runs.push(await run());
  const best = (rate) => Math.max(...runs.map((each) => each[rate]));
  return { answer: runs[0].answer, prompt: best("prompt"), generation: best("generation") };
}
