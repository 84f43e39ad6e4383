// Greedy generation through transformers.js, after a long prompt.

/** The first steps after the prompt also pack weights and compile kernels. */
const WARM_UP_TOKENS = 4;

export async function runGeneration({ library, name, dtype, text, contextTokens, newTokens, threads }, host) {
  await host.runtime(library, threads);
  const { AutoModelForCausalLM, AutoTokenizer, env } = await host.transformers();
  const localModelPath = host.locate("apps/");
  Object.assign(env, { localModelPath, allowLocalModels: true, allowRemoteModels: false, useBrowserCache: false });
  const tokenizer = await AutoTokenizer.from_pretrained(name);
  const model = await AutoModelForCausalLM.from_pretrained(name, { dtype });
  const inputs = tokenizer(text, { truncation: true, max_length: contextTokens });
  if (inputs.input_ids.size !== contextTokens) throw new Error(`the prompt has ${inputs.input_ids.size} tokens`);

  // A streamer is given the prompt, and then each token.
  const times = [];
  const streamer = { put: () => times.push(performance.now()), end() {} };
  const count = WARM_UP_TOKENS + newTokens;
  const settings = { min_new_tokens: count, max_new_tokens: count, do_sample: false, streamer };
  const ids = await model.generate({ ...inputs, ...settings });
  return {
    answer: Array.from(ids.data.subarray(contextTokens), Number),
    prompt: (1000 * contextTokens) / (times[1] - times[0]),
    generation: (1000 * newTokens) / (times.at(-1) - times[WARM_UP_TOKENS]),
    peakBytes: host.peakBytes(),
  };
}
