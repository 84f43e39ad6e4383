// Starts the workers of src/runtime/parallel.h. A worker needs none of the package's JavaScript: it makes
// its own instance over the shared memory, and never returns from it.
import { core, numberFrom } from "../core/wasm.js";
import { coreCount } from "./cores.js";
import { builtin } from "./node.js";

const START_TIMEOUT_MS = 5000;
/** More than this seldom helps: wasm kernels are then bound by memory, or land on slow cores. */
const MOST_BY_DEFAULT = 8;

/** Text, so that no bundler rewrites it. Kernels call no import, so each is a stub. */
const WORKER_BODY = `(({ module, memory, entry, exit, stackTop, thread }, started) => {
  const imports = {};
  for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
    (imports[from] ??= {})[name] = kind === "memory" ? memory : () => 0;
  }
  const { exports } = new WebAssembly.Instance(module, imports);
  const table = Object.values(exports).find((value) => value instanceof WebAssembly.Table);
  started?.(1);
  try {
    table.get(entry)(stackTop, thread);
  } finally {
    table.get(exit)();
  }
})`;

const isServer = (): boolean => builtin("node:fs") !== undefined;

export const canShareMemory = (): boolean =>
  typeof SharedArrayBuffer === "function" && (isServer() || typeof Worker === "function");

export const defaultThreadCount = (): number => Math.min(MOST_BY_DEFAULT, coreCount());

/** A worker that is still to be given its job. */
export interface PendingWorker {
  /** Settles once the caller may go on without yielding to the event loop. */
  start(job: object): unknown;
  dismissIfIdle(): void;
}

/** Those that run, or are about to. Holding them also keeps them from the collector. */
const workers = new Set<unknown>();

export const threadCount = (): number => workers.size + 1;

/** It comes up while the caller computes, so nothing waits for it. */
const serverWorker = (): PendingWorker => ({
  start(workerData) {
    const source = `${WORKER_BODY}(require("node:worker_threads").workerData)`;
    // The process's own flags may load a compiler or a debugger, which a worker has no use for.
    const { Worker } = builtin("node:worker_threads") as typeof import("node:worker_threads");
    const worker = new Worker(source, { eval: true, workerData, execArgv: [], env: {} });
    for (const event of ["error", "exit"]) worker.on(event, () => workers.delete(worker));
    worker.unref();
    workers.add(worker);
  },
  dismissIfIdle() {},
});

/** It comes up only while its owner is idle, so it is made while the wasm downloads, and waited for. */
function browserWorker(): PendingWorker {
  // A blob has the page's origin, so this also works when the package comes from another one.
  const source = `onmessage = ({ data }) => ${WORKER_BODY}(data, postMessage); onmessageerror = () => postMessage(0);`;
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  const worker = new Worker(url);
  let settle: (hasStarted: boolean) => void;
  const outcome = new Promise((resolve) => {
    settle = resolve;
  });
  worker.onmessage = ({ data }) => settle(data === 1);
  worker.onerror = (event) => {
    event.preventDefault();
    workers.delete(worker);
    settle(false);
  };
  outcome.then((hasStarted) => {
    URL.revokeObjectURL(url);
    if (hasStarted) workers.add(worker);
    else worker.terminate();
  });
  return {
    start(job) {
      setTimeout(settle, START_TIMEOUT_MS, false);
      worker.postMessage(job);
      return outcome;
    },
    dismissIfIdle: () => settle(false),
  };
}

/** As many of `count` as the host allows. */
export function spawnWorkers(count: number): PendingWorker[] {
  const pending: PendingWorker[] = [];
  try {
    while (pending.length < count) pending.push(isServer() ? serverWorker() : browserWorker());
  } catch {
    // A security policy refuses them, each kind with an error of its own.
  }
  return pending;
}

/** Workers that are refused are done without. */
export async function startThreads(pending: PendingWorker[], module: WebAssembly.Module, memory: WebAssembly.Memory) {
  const start = async (worker: PendingWorker, index: number) => {
    const stackTop = numberFrom(core.newWorkerStack());
    await worker.start({
      module,
      memory,
      entry: core.workerEntry(),
      exit: core.workerExit(),
      stackTop,
      thread: index + 1,
    });
  };
  await Promise.allSettled(pending.map(start));
  // Scratch memory is picked by a worker's number, so it is sized for all of them.
  core.useThreads(workers.size > 0 ? pending.length + 1 : 1, Number(!("document" in globalThis)));
}
