// One trial's process. It loads only the library on trial, so that its memory is that library's.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { importTransformers, useOnnxRuntimeWeb } from "../../tests/apps/node.js";
import { runGeneration } from "./trials/generation.js";
import { runModel } from "./trials/model.js";

const [modelsDir, peersDir, appsDir] = process.argv.slice(2);
const STATUS = "/proc/self/status";

const host = {
  locate: (path) => join(modelsDir, path),
  bytesOf: (path) => readFileSync(join(modelsDir, path)),
  async runtime(library, threads) {
    const runtime = library === "smolder" ? await import("smolder-tensor/ort") : useOnnxRuntimeWeb(peersDir);
    runtime.env.wasm.numThreads = threads;
    return runtime;
  },
  transformers: () => importTransformers(appsDir),
  // On Linux, `maxRSS` also counts what the parent had when it forked.
  peakBytes: () =>
    1024 *
    (existsSync(STATUS) ? /VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, "utf8"))[1] : process.resourceUsage().maxRSS),
};

process.once("message", async (job) => {
  if (job.trial === "generation" && job.library === "smolder") await import("smolder-tensor/ort/register");
  const result = await { model: runModel, generation: runGeneration }[job.trial](job, host);
  process.send(result, () => process.exit());
});
