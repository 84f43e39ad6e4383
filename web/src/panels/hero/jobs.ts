import { features, init, randn } from "smolder-tensor";
import { measure } from "../../../../bench/lib/measure.js";

await init();

/** Short enough for some call to run undisturbed while the page is still loading. */
const SIDE = 384;
const BUDGET_MS = 400;

export async function glance() {
  const [a, b, small] = [randn([SIDE, SIDE]), randn([SIDE, SIDE]), randn([4])];
  const productMs = await measure(() => a.matmul(b).dispose(), BUDGET_MS);
  const callMs = await measure(() => small.add(small).dispose(), BUDGET_MS / 2);
  return { gigaflops: (2 * SIDE ** 3) / productMs / 1e6, callMs, features: features() };
}
