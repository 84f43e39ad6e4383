/// <reference path="./generated.d.ts" />
/// <reference lib="esnext.disposable" preserve="true" />
import createModule from "#glue";
import { INITIAL_PAGES } from "#link";
import { expected, integer, type Options, options, real } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { InitError } from "../core/errors.js";
import { fitStepsTo, reclaim } from "../core/residency.js";
import { type Core, setCore } from "../core/wasm.js";
import { type Build, buildOf, hasRelaxedSimd, locate } from "./builds.js";
import { compile, type WasmSource } from "./compile.js";
import {
  canShareMemory,
  defaultThreadCount,
  type PendingWorker,
  spawnWorkers,
  startThreads,
  threadCount,
} from "./threads.js";

/** What `init` takes. */
export type InitOptions = Options<{
  /** How many threads compute, the caller's included. By default, what the host allows, up to 8. */
  threads: number;
  /** One of the package's .wasm files, in place of the one that would be chosen. */
  wasm: WasmSource;
  /** The most bytes that the wasm heap may grow to. By default, 4 GiB. */
  maxMemory: number;
}>;

/** What `features()` gives. */
export interface Features {
  simd: boolean;
  relaxedSimd: boolean;
  threads: number;
}

const PAGE_BYTES = 65536;
const MOST_PAGES = 65536;
/** 512 MiB. Below that, room for a model is worth more than threads. */
const LEAST_SHARED_PAGES = 8192;
const MOST_THREADS = 64;

let loading: Promise<void> | undefined;
let running: Build | undefined;

const newMemory = (maximum: number, shared: boolean) =>
  new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum, shared });

/** iOS refuses a shared memory with a large maximum, so smaller ones are tried. Undefined if all are refused. */
function sharedMemory(pages: number): { memory: WebAssembly.Memory; pages: number } | undefined {
  if (!canShareMemory()) return undefined;
  try {
    return { memory: newMemory(pages, true), pages };
  } catch (error) {
    if (!(error instanceof RangeError || error instanceof TypeError)) throw error;
    return pages > LEAST_SHARED_PAGES ? sharedMemory(Math.max(LEAST_SHARED_PAGES, pages >> 1)) : undefined;
  }
}

function instantiate(module: WebAssembly.Module, wasmMemory: WebAssembly.Memory): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const instantiateWasm = (imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void) =>
      void WebAssembly.instantiate(module, imports).then(receive).catch(reject);
    createModule({ wasmMemory, instantiateWasm, reclaim }).then(resolve, reject);
  });
}

const ADVICE =
  "Check that the file is served, that the engine has WebAssembly SIMD, and that any Content Security Policy " +
  "allows 'wasm-unsafe-eval'. If your bundler left the file out, import smolder-tensor/inline, or pass init({ wasm }).";

async function load(threads: number, pages: number, wasm: WasmSource | null | undefined): Promise<void> {
  let tried = wasm ? "the given wasm" : "the wasm";
  const shared = threads > 1 ? sharedMemory(pages) : undefined;
  let pending: PendingWorker[] = [];
  try {
    const source = wasm ?? (await locate({ relaxedSimd: hasRelaxedSimd(), isShared: shared !== undefined }));
    if (typeof source === "string" || source instanceof URL) tried = String(source).slice(0, 200);
    // The download starts first, as it takes longer than the workers do.
    const compiling = compile(source);
    if (shared) pending = spawnWorkers(threads - 1);
    const module = await compiling;
    const build = buildOf(module);
    const heap = (build.isShared && shared) || { memory: newMemory(pages, build.isShared), pages };
    setCore((await instantiate(module, heap.memory)) as Core);
    fitStepsTo(heap.pages * PAGE_BYTES);
    if (heap === shared) await startThreads(pending, module, heap.memory);
    running = build;
  } catch (cause) {
    loading = undefined;
    throw new InitError(`init: could not load ${tried}: ${(cause as Error)?.message ?? cause}. ${ADVICE}`, { cause });
  } finally {
    for (const worker of pending) worker.dismissIfIdle();
  }
}

/**
 * Loads the best build for this engine. Await it before anything else. Later calls wait for the first and
 * change nothing, unless it failed, when they try again.
 *
 * @example
 * ```ts
 * await init();
 * tensor([1, 2]).sum().item(); // 3
 * ```
 */
export async function init(settings?: InitOptions): Promise<void> {
  return during("init", () => {
    const given = options(settings, ["threads", "wasm", "maxMemory"]);
    const threads = integer(given.threads ?? (canShareMemory() ? defaultThreadCount() : 1), "threads");
    if (threads < 1 || threads > MOST_THREADS) expected("threads", `from 1 to ${MOST_THREADS}`, threads);
    const pages = Math.min(MOST_PAGES, Math.floor(real(given.maxMemory, "maxMemory", Infinity) / PAGE_BYTES));
    if (pages < INITIAL_PAGES) expected("maxMemory", `at least ${INITIAL_PAGES * PAGE_BYTES} bytes`, given.maxMemory);
    loading ??= Promise.resolve().then(() => load(threads, pages, given.wasm));
    return loading;
  });
}

/**
 * What the running build uses. `threads` is a count.
 *
 * @example
 * ```ts
 * features().simd; // true
 * ```
 */
export function features(): Features {
  if (!running) throw new InitError("features: the library is not loaded yet; call `await init()` first");
  return { simd: true, relaxedSimd: running.relaxedSimd, threads: threadCount() };
}
