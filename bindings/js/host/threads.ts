// Starts the workers of src/runtime/parallel.h. A worker needs none of the package's JavaScript: it makes
// its own instance over the shared memory, and never returns from it.
import { core, numberFrom } from "../core/wasm.js";
import { builtin } from "./node.js";

const START_TIMEOUT_MS = 5000;
/** More than this seldom helps: wasm kernels are then bound by memory, or land on slow cores. */
const MOST_BY_DEFAULT = 8;

/** Text, so that no bundler rewrites it. Kernels call no import, so each is a stub. */
const WORKER_BODY = `({ module, memory, entry, stackTop, thread }, say) => {
  const imports = {};
  for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
    (imports[from] ??= {})[name] = kind === "memory" ? memory : () => 0;
  }
  const { exports } = new WebAssembly.Instance(module, imports);
  const serve = Object.values(exports).find((value) => value instanceof WebAssembly.Table).get(entry);
  say(1);
  serve(stackTop, thread);
}`;

export const canShareMemory = (): boolean =>
  typeof SharedArrayBuffer === "function" &&
  (builtin("node:worker_threads") !== undefined || typeof Worker === "function");

export const defaultThreadCount = (): number =>
  Math.min(MOST_BY_DEFAULT, builtin("node:os")?.availableParallelism() ?? navigator.hardwareConcurrency ?? 1);

/** Held so that they are not collected. */
const workers: unknown[] = [];

function startWorker(job: object, started: () => void, failed: () => void): void {
  const node = builtin("node:worker_threads");
  if (node) {
    const source = `const threads = require("node:worker_threads");
      (${WORKER_BODY})(threads.workerData, (message) => threads.parentPort.postMessage(message));`;
    const worker = new node.Worker(source, { eval: true, workerData: job, execArgv: [] });
    worker.once("message", started).on("error", failed).unref();
    workers.push(worker);
    return;
  }
  // A blob has the page's origin, so this also works when the package comes from another one.
  const url = URL.createObjectURL(
    new Blob([`onmessage = ({ data }) => (${WORKER_BODY})(data, postMessage);`], { type: "text/javascript" }),
  );
  const worker = new Worker(url);
  worker.onmessage = started;
  worker.onerror = failed;
  worker.postMessage(job);
  URL.revokeObjectURL(url);
  workers.push(worker);
}

/** Gives the number of threads that run, the caller's included. Workers that are refused are done without. */
export async function startThreads(
  count: number,
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
): Promise<number> {
  const starts = Array.from({ length: count - 1 }, (_, index) => {
    let timer: ReturnType<typeof setTimeout>;
    return new Promise<void>((resolve, reject) => {
      timer = setTimeout(reject, START_TIMEOUT_MS);
      const stackTop = numberFrom(core.newWorkerStack());
      startWorker({ module, memory, entry: core.workerEntry(), stackTop, thread: index + 1 }, resolve, reject);
    }).finally(() => clearTimeout(timer));
  });
  const running = (await Promise.allSettled(starts)).filter(({ status }) => status === "fulfilled").length;
  // Any of them may still come up late, so scratch memory is sized for all.
  core.setThreadCount(running > 0 ? count : 1);
  return running + 1;
}
