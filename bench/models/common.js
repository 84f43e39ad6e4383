/**
 * The rates of a stream of tokens, in tokens a second. The first takes the prompt's time. A slow stream is cut
 * short, which can only flatter it, since later tokens have more to attend to.
 */
export async function timeTokens(tokens, { prompt, newTokens, budgetMs }) {
  const times = [performance.now()];
  const answer = [];
  for await (const token of tokens) {
    times.push(performance.now());
    if (answer.push(token) > newTokens || (answer.length > 2 && times.at(-1) - times[1] > budgetMs)) break;
  }
  return {
    answer,
    prompt: (1000 * prompt.length) / (times[1] - times[0]),
    generation: (1000 * (answer.length - 1)) / (times.at(-1) - times[1]),
  };
}

export const IMAGE_SHAPE = [1, 3, 224, 224];

export const testImage = () => Float32Array.from({ length: 3 * 224 * 224 }, (_, i) => Math.sin(i * i * 1e-5));
