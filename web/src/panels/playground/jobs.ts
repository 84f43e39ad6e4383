// Runs the visitor's program as a module. Each run has a worker of its own.
import * as core from "smolder-tensor";
import * as io from "smolder-tensor/io";
import * as nn from "smolder-tensor/nn";
import * as onnx from "smolder-tensor/onnx";
import * as optim from "smolder-tensor/optim";
import { link, type Modules, urlOf } from "./link.js";
import { type Output, outputsOf } from "./outputs.js";
import { nextTask, nothingPending, watchPending } from "./pending.js";

const MOST_OUTPUTS = 200;

const MODULES: Modules = new Map<unknown, object>([
  ["smolder-tensor", core],
  ["smolder-tensor/nn", nn],
  ["smolder-tensor/optim", optim],
  ["smolder-tensor/io", io],
  ["smolder-tensor/onnx", onnx],
]);

// A quick experiment may leave its imports out.
const GLOBALS = { ...core, ...io, ...onnx };
Object.assign(globalThis, GLOBALS, { nn, optim, smolderModules: MODULES });
await core.init();

export interface Fault {
  message: string;
  line?: number;
}

function faultOf(error: unknown, url?: string, lineOfEvent?: number): Fault {
  const { loc, stack } = Object(error) as { loc?: { line: number }; stack?: string };
  const line = loc?.line ?? (Number.parseInt(stack?.split(`${url}:`)[1] ?? "", 10) || lineOfEvent);
  return { message: String(error).replace(/blob:[^\s'"]+/g, "smolder-tensor"), line };
}

/** Gives the program's time in ms. `show` and `fail` may still be called later, by a listener that it has left. */
export async function run(code: string, show: (output: Output) => unknown, fail: (fault: Fault) => unknown) {
  let start = 0;
  let url: string | undefined;
  const deliveries: unknown[] = [];
  const logger = () => {
    let shown = 0;
    return (...values: unknown[]) => {
      if (shown > MOST_OUTPUTS) return;
      const before = performance.now();
      for (const output of outputsOf(values)) {
        if (shown <= MOST_OUTPUTS)
          deliveries.push(show(shown++ < MOST_OUTPUTS ? output : "Further output is left out."));
      }
      // Drawing the output is not the program's time.
      start += performance.now() - before;
    };
  };
  // Errors have an allowance of their own, so that a flood of other output cannot hide them.
  const log = logger();
  Object.assign(console, { log, info: log, warn: log, debug: log, error: logger() });
  // Deep enough to reach the program's own line from inside the library.
  Object.assign(Error, { stackTraceLimit: 100 });
  watchPending();

  async function execute() {
    url = urlOf(link(code, MODULES));
    start = performance.now();
    await import(/* @vite-ignore */ url);
    await nothingPending();
  }

  await new Promise<void>((resolve) => {
    const report = (error: unknown, line?: number) => {
      deliveries.push(Promise.all(deliveries).then(() => fail(faultOf(error, url, line))));
      resolve();
    };
    addEventListener("unhandledrejection", (event) => {
      event.preventDefault();
      report(event.reason);
    });
    addEventListener("error", (event) => {
      event.preventDefault();
      report(event.error, event.filename === url ? event.lineno : undefined);
    });
    execute().then(resolve, report);
  });
  const ms = performance.now() - start;
  // A rejection is reported a task later.
  await nextTask();
  await Promise.all(deliveries);
  return ms;
}

/** What the editor offers to complete. */
export function names() {
  const methods = Object.getOwnPropertyNames(core.Tensor.prototype).filter((name) => name !== "constructor");
  return { globals: Object.keys(GLOBALS), nn: Object.keys(nn), optim: Object.keys(optim), methods };
}
