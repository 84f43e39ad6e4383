const MIN_SAMPLE_MS = 0.5;
/** A sample spans this many steps of the clock, or else the least of many would be the one that was rounded down most. */
const CLOCK_STEPS = 100;
/** For a browser whose clock is made very coarse on purpose. */
const MAX_SAMPLE_MS = 200;
const MIN_SAMPLES = 4;
/** How many budgets a slow call may take to reach MIN_SAMPLES. */
const PATIENCE = 4;

/** In ms. A page without cross-origin isolation has steps of 0.1 or 1. */
function clockStep() {
  const step = () => {
    const before = performance.now();
    let after = before;
    while (after === before) after = performance.now();
    return after - before;
  };
  return Math.min(step(), step(), step());
}

/** The least time of a call, in ms. Quick calls are timed in batches. Early samples warm the engine up. */
export async function measure(run, budgetMs) {
  const sampleMs = Math.min(MAX_SAMPLE_MS, Math.max(MIN_SAMPLE_MS, CLOCK_STEPS * clockStep()));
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
    if (elapsed < sampleMs) {
      batch *= 2;
    } else {
      least = Math.min(least, elapsed / batch);
      samples++;
    }
  }
  return least;
}
