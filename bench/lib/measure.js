const MIN_SAMPLE_MS = 0.5;
const MIN_SAMPLES = 4;
/** How many budgets a slow call may take to reach MIN_SAMPLES. */
const PATIENCE = 4;

/** The least time of a call, in ms. Quick calls are timed in batches. Early samples warm the engine up. */
export async function measure(run, budgetMs) {
  const first = run();
  const isAsync = first instanceof Promise;
  await first;
  const start = performance.now();
  let [least, samples, batch] = [Infinity, 0, 1];
  while (samples === 0 || performance.now() - start < budgetMs * (samples < MIN_SAMPLES ? PATIENCE : 1)) {
    const before = performance.now();
    if (isAsync) for (let i = 0; i < batch; i++) await run();
    else for (let i = 0; i < batch; i++) run();
    const elapsed = performance.now() - before;
    if (elapsed < MIN_SAMPLE_MS) {
      batch *= 2;
    } else {
      least = Math.min(least, elapsed / batch);
      samples++;
    }
  }
  return least;
}
