// Panels share the processor, except that one which takes times has it alone. The others wait, and so lose nothing.
import type { Report } from "./task.js";

const underWay = new Set<Promise<unknown>>();
let timing: { owner: object; done: Promise<unknown> } | undefined;

/** Work that cannot be paused, and may never end, must stop at this target's "start" event. */
export const timings = new EventTarget();

export async function inTurn<Result>(owner: object, work: () => Promise<Result>): Promise<Result> {
  while (timing && timing.owner !== owner) await timing.done;
  const result = work();
  underWay.add(result);
  return result.finally(() => underWay.delete(result));
}

/** Runs `work` once all that is under way has ended. Until it is done or stopped, only `owner` gets a turn. */
export async function alone(owner: object, signal: AbortSignal, report: Report, work: () => Promise<void>) {
  report("Waiting for other work to end");
  while (timing) await timing.done;
  signal.throwIfAborted();
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
  const result = Promise.allSettled(underWay).then(() => {
    signal.throwIfAborted();
    return work();
  });
  const done = Promise.race([stopped, result.catch(() => {})]).then(() => {
    timing = undefined;
  });
  timing = { owner, done };
  timings.dispatchEvent(new Event("start"));
  await result;
}
