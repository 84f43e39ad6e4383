// The running module, and the state of the public call that is under way.
import { ALLOCATED_BYTES_OFFSET, type Bound, CACHE_BYTES_OFFSET, Fault, TENSOR_BYTES_OFFSET } from "#boundary";
import {
  ArgumentError,
  DTypeError,
  FormatError,
  IndexError,
  InitError,
  OutOfMemoryError,
  ShapeError,
  TensorError,
} from "./errors.js";
import { setStackProbe } from "./stack.js";
import type { NumberStatus } from "./wire.js";

/** Emscripten's views of the heap. It replaces them when the heap grows, so none may be kept across a call. */
export interface Heap {
  HEAPU8: Uint8Array;
  HEAPU32: Uint32Array;
  HEAP32: Int32Array;
  HEAPF64: Float64Array;
}

/** The functions of bindings/embind, all over plain numbers. */
export type Core = Heap & Bound & { wasmExports: WebAssembly.Exports & { probeStack(left: number): void } };

/**
 * Is shown each outermost call before it runs, with the public function unless that cannot be called again. What
 * it gives is shown the result, and passes it on.
 */
export type Observer = (
  callee: ((...args: never[]) => unknown) | undefined,
  self: unknown,
  args: unknown[],
) => (outcome: unknown) => unknown;

export const call = {
  /** Public calls under way; the library's own calls nest inside a user's. */
  depth: 0,
  /** Counts outermost calls. */
  serial: 0,
  name: "",
  /** Takes back what the outermost call has changed, if it is refused. */
  undo: undefined as (() => void) | undefined,
  observe: undefined as Observer | undefined,
};

/** Throws an error that names the call under way. */
export function refuse(Kind: typeof TensorError, message: string): never {
  throw new Kind(call.depth > 0 ? `${call.name}: ${message}` : message);
}

export let core = new Proxy(
  {},
  { get: () => refuse(InitError, "the library is not loaded yet; call `await init()` first") },
) as Core;

let memoryUseWord = 0;

export function setCore(loaded: Core): void {
  // Engines keep a prototype's many properties in their fast form, which they do not for a plain object.
  core = Object.create(loaded);
  setStackProbe(core.wasmExports.probeStack);
  memoryUseWord = core.memoryUseAddress() / 4;
}

export const isLoaded = (): boolean => memoryUseWord !== 0;

export const allocatedBytes = (): number => core.HEAPU32[memoryUseWord + ALLOCATED_BYTES_OFFSET / 4];
export const tensorBytes = (): number => core.HEAPU32[memoryUseWord + TENSOR_BYTES_OFFSET / 4];
export const cacheBytes = (): number => core.HEAPU32[memoryUseWord + CACHE_BYTES_OFFSET / 4];

const ERROR_CLASSES: Record<keyof typeof Fault, typeof TensorError> = {
  Shape: ShapeError,
  DType: DTypeError,
  Index: IndexError,
  Argument: ArgumentError,
  Format: FormatError,
  OutOfMemory: OutOfMemoryError,
  Internal: TensorError,
};

/** Passes on what a bound op gave, or throws what it failed with. */
export function checked<Status extends number>(status: Status): Status {
  if (status !== 0) return status;
  const start = core.failureMessage() >>> 0;
  const message = new TextDecoder()
    .decode(core.HEAPU8.slice(start, core.HEAPU8.indexOf(0, start)))
    .replace(/\{real (-?\d+)}/g, (_, bits) => `${new Float64Array(BigInt64Array.of(BigInt(bits)).buffer)}`);
  const fault = Object.keys(Fault)[core.failureFault()] as keyof typeof Fault;
  return refuse(ERROR_CLASSES[fault], message);
}

/** The result of a bound op that gives a double. */
export function numberFrom(status: NumberStatus): number {
  checked(status);
  return core.takeNumber();
}
