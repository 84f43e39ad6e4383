// Runs the visitor's program as a module. Each run has a worker of its own.
import { parse } from "acorn";
import * as core from "smolder-tensor";
import * as io from "smolder-tensor/io";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { type Output, outputsOf } from "./snapshot.js";

const MOST_OUTPUTS = 200;

const MODULES = new Map<unknown, object>([
  ["smolder-tensor", core],
  ["smolder-tensor/nn", nn],
  ["smolder-tensor/optim", optim],
  ["smolder-tensor/io", io],
]);

// A quick experiment may leave its imports out.
Object.assign(globalThis, core, io, { nn, optim, smolderModules: MODULES });
await core.init();

export interface Fault {
  message: string;
  line?: number;
}

const urlOf = (source: string): string => URL.createObjectURL(new Blob([source], { type: "text/javascript" }));

/** A worker has no import map, so each import is pointed at a module that hands on what is loaded here. */
function linked(code: string): string {
  const { body } = parse(code, { ecmaVersion: "latest", sourceType: "module", locations: true });
  let result = code;
  for (const statement of body.toReversed()) {
    if (statement.type !== "ImportDeclaration") continue;
    const { value: name, start, end, loc } = statement.source;
    const exports = MODULES.get(name);
    if (!exports) {
      const message = `cannot import "${name}"; the playground has ${[...MODULES.keys()].join(", ")}`;
      throw Object.assign(new Error(message), { loc: loc?.start });
    }
    const url = urlOf(`export const { ${Object.keys(exports)} } = smolderModules.get("${name}");`);
    result = `${result.slice(0, start)}"${url}"${result.slice(end)}`;
  }
  return result;
}

function faultOf(error: unknown, url?: string): Fault {
  const { loc, stack } = Object(error) as { loc?: { line: number }; stack?: string };
  const line = loc?.line ?? Number.parseInt(stack?.split(`${url}:`)[1] ?? "", 10);
  return { message: String(error).replace(/blob:[^\s'"]+/g, "smolder-tensor"), line: line || undefined };
}

/** `show` also gets what timers log or throw after the run. */
export async function run(code: string, show: (output: Output) => unknown): Promise<{ ms: number; fault?: Fault }> {
  let start = 0;
  let shown = 0;
  let delivered: unknown;
  const log = (...values: unknown[]) => {
    if (shown > MOST_OUTPUTS) return;
    const before = performance.now();
    for (const output of outputsOf(values)) {
      if (shown <= MOST_OUTPUTS) delivered = show(shown++ < MOST_OUTPUTS ? output : "Further output is left out.");
    }
    // Drawing the output is not the program's time.
    start += performance.now() - before;
  };
  Object.assign(console, { log, info: log, warn: log, error: log, debug: log });
  addEventListener("unhandledrejection", ({ reason }) => log("Uncaught", reason));
  addEventListener("error", ({ error }) => log("Uncaught", error));
  // Deep enough to reach the program's own line from inside the library.
  Object.assign(Error, { stackTraceLimit: 100 });

  let [url, fault]: [string?, Fault?] = [];
  try {
    url = urlOf(linked(code));
    start = performance.now();
    await import(/* @vite-ignore */ url);
  } catch (error) {
    fault = faultOf(error, url);
  }
  const ms = performance.now() - start;
  await delivered;
  return { ms, fault };
}

/** What the editor offers to complete. */
export function names() {
  const methods = Object.getOwnPropertyNames(core.Tensor.prototype).filter((name) => name !== "constructor");
  return { globals: Object.keys({ ...core, ...io }), nn: Object.keys(nn), optim: Object.keys(optim), methods };
}
