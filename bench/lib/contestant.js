// Times one library, inside its own process or page.
//
// A file of bench/peers exports:
//   setup({ threads, host })     loads the library, and gives facts to record
//   variants(workload)           optional: names of configurations, of which the fastest correct one counts
//   prepare(workload, variant)   null if it lacks the op, else { run, read, roundTrip?, kernelMs?, dispose? }.
//                                `run` computes and frees one result, and `read` gives the flat outputs.
import { measure } from "./measure.js";
import { makeChecker } from "./reference.js";

const PROFILED_RUNS = 8;

async function timeOnce(run) {
  const start = performance.now();
  await run();
  return performance.now() - start;
}

/** Gives a function that times a workload, and gives one attempt for each variant. */
export async function contestant(host, { peer, threads, budgetMs }) {
  const adapter = await import(`../peers/${peer}.js`);
  let facts;
  const setupMs = await timeOnce(async () => {
    facts = await adapter.setup({ threads, host });
  });

  async function attempt(w, variant, check) {
    let prepared;
    try {
      const prepareMs = await timeOnce(async () => {
        prepared = await adapter.prepare(w, variant);
      });
      if (!prepared) return [];
      const ms = await {
        steady: () => measure(prepared.run, budgetMs),
        roundTrip: () => measure(prepared.roundTrip, budgetMs),
        firstCall: () => timeOnce(prepared.run),
        startup: async () => setupMs + prepareMs + (await timeOnce(prepared.read)),
      }[w.timing]();
      check(await prepared.read());
      const isProfiled = w.timing === "steady" && w.group !== "overhead" && host.printedBy;
      return [{ variant, ms, kernelMs: isProfiled ? await prepared.kernelMs?.(PROFILED_RUNS) : undefined }];
    } catch (error) {
      return [{ variant, error: String(error?.message ?? error).slice(0, 200) }];
    } finally {
      await prepared?.dispose?.();
    }
  }

  return async (w) => {
    let checker;
    const check = (outputs) => {
      checker ??= makeChecker(w);
      checker(outputs);
    };
    const variants = adapter.variants?.(w) ?? [undefined];
    const attempts = [];
    for (const variant of w.timing === "firstCall" ? variants.slice(0, 1) : variants) {
      attempts.push(...(await attempt(w, variant, check)));
    }
    return { facts, attempts };
  };
}
