import { residents } from "../core/slot.js";
import { cacheBytes, core, tensorBytes } from "../core/wasm.js";

/** What `memory()` gives. */
export interface MemoryReport {
  /** Tensors in the wasm heap. */
  tensors: number;
  /** The bytes of their elements. Views count once. */
  bytes: number;
  /** The bytes of weights that are kept packed for kernels. They go with their tensors, or when room is short. */
  cacheBytes: number;
  /** The size of the wasm heap, which never shrinks. */
  heapBytes: number;
}

/**
 * What is in the wasm heap now. Tensors that were moved out of it for lack of use do not count.
 *
 * @example
 * ```ts
 * const before = memory().bytes;
 * zeros([1000]);
 * memory().bytes - before; // 4000
 * ```
 */
export const memory = (): MemoryReport => ({
  tensors: residents.count,
  bytes: tensorBytes(),
  cacheBytes: cacheBytes(),
  heapBytes: core.HEAPU8.length,
});
