// llama.cpp's wasm build, on the CPU. Its rates are those of its own clock, which leaves out the messages to its worker.
export async function llama(job, host) {
  const wllama = await host.wllama();
  const settings = { n_threads: job.threads, n_gpu_layers: 0, n_ctx: 512, n_parallel: 1 };
  await wllama.loadModel([await (await host.file(job.path)).blob()], settings);
  if (wllama.getNumThreads() !== job.threads) throw new Error(`wllama runs ${wllama.getNumThreads()} threads`);
  return async () => {
    const request = { prompt: job.promptText, max_tokens: job.newTokens + 1, temperature: 0, cache_prompt: false };
    const { choices, timings } = await wllama.createCompletion(request);
    if (timings.prompt_n !== job.prompt.length) throw new Error(`wllama read ${timings.prompt_n} tokens`);
    return { answer: choices[0].text, prompt: timings.prompt_per_second, generation: timings.predicted_per_second };
  };
}
