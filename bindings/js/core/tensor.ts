import { DTYPE_OFFSET, RANK_OFFSET, SHAPE_OFFSET, SIZE_OFFSET } from "#boundary";
import { contentsOf } from "./contents.js";
import { bitsOf, DTYPES, type DType } from "./dtype.js";
import { ArgumentError } from "./errors.js";
import { admit, endLeak, leak, requireAlive, use } from "./residency.js";
import { type Quantization, quantizationOf, tableBytes } from "./scheme.js";
import { rootScope, Slot } from "./slot.js";
import { requireRoomToFree } from "./stack.js";
import { checked, core, refuse } from "./wasm.js";
import type { Handle, TensorsStatus } from "./wire.js";

/** The sizes of a tensor's dims. */
export type Shape = readonly number[];

/** @internal */
export let slotOf: (tensor: Tensor) => Slot;

/** @internal */
export let isTensor: (value: unknown) => value is Tensor;

/**
 * An immutable array of any rank up to 8. Make one with `tensor`, `zeros` or the like.
 *
 * @example
 * ```ts
 * const t = tensor([[1, 2], [3, 4]]);
 * t.mul(2).sum().item(); // 20
 * ```
 */
export class Tensor {
  readonly #slot: Slot;
  #shape: Shape | undefined;
  /** @internal */
  readonly contents = contentsOf(this);

  static {
    slotOf = (tensor) => (isTensor(tensor) ? tensor.#slot : refuse(ArgumentError, "must be called on a tensor"));
    isTensor = (value): value is Tensor => typeof value === "object" && value !== null && #slot in value;
  }

  /** @internal */
  constructor(slot: Slot) {
    if (!(slot instanceof Slot)) refuse(ArgumentError, "make a tensor with tensor(data), not with new Tensor()");
    this.#slot = slot;
  }

  #word(offset: number): number {
    requireAlive(this.#slot);
    return this.#slot.word(offset);
  }

  /**
   * The size of each dim.
   *
   * @example
   * ```ts
   * zeros([2, 3]).shape; // [2, 3]
   * ```
   */
  get shape(): Shape {
    requireAlive(this.#slot);
    if (!this.#shape) {
      const sizes: number[] = [];
      for (let dim = 0, { rank } = this; dim < rank; dim++) sizes.push(this.#word(SHAPE_OFFSET + 4 * dim));
      this.#shape = Object.freeze(sizes);
    }
    return this.#shape;
  }

  /**
   * The type of the elements.
   *
   * @example
   * ```ts
   * tensor([1, 2]).dtype; // "float32"
   * ```
   */
  get dtype(): DType {
    requireAlive(this.#slot);
    return DTYPES[this.#slot.byte(DTYPE_OFFSET)];
  }

  /**
   * The number of dims.
   *
   * @example
   * ```ts
   * zeros([2, 3]).rank; // 2
   * ```
   */
  get rank(): number {
    return this.#word(RANK_OFFSET);
  }

  /**
   * The number of elements.
   *
   * @example
   * ```ts
   * zeros([2, 3]).size; // 6
   * ```
   */
  get size(): number {
    return this.#word(SIZE_OFFSET);
  }

  /**
   * The bytes that the elements take when they are stored without gaps, with any tables of scales and zero points.
   *
   * @example
   * ```ts
   * zeros([2, 3]).nbytes; // 24
   * ```
   */
  get nbytes(): number {
    return Math.ceil((this.size * bitsOf(this.dtype)) / 8) + tableBytes(this.#slot, this.shape, this.size);
  }

  /**
   * How it is quantized, or `undefined` if it is not.
   *
   * @example
   * ```ts
   * ones([2, 64]).quantize({ blockSize: 32 }).quantization; // { bits: 8, mode: "symmetric", dim: 1, blockSize: 32 }
   * ```
   */
  get quantization(): Quantization | undefined {
    requireAlive(this.#slot);
    return quantizationOf(this.#slot);
  }

  /**
   * Whether it has been freed, by `dispose()` or by the end of its scope.
   *
   * @example
   * ```ts
   * zeros([2]).isDisposed; // false
   * ```
   */
  get isDisposed(): boolean {
    return this.#slot.isDisposed;
  }

  /**
   * Frees it now, which is faster than leaving it to the library. Twice is harmless, and its views stay valid.
   *
   * @example
   * ```ts
   * const t = zeros([1000]);
   * t.dispose();
   * t.isDisposed; // true
   * ```
   */
  dispose(): void {
    requireRoomToFree();
    if (leak.isOn) endLeak();
    this.#slot.dispose();
  }

  /**
   * Takes it out of every scope, so that it outlives them.
   *
   * @example
   * ```ts
   * const cache: Tensor[] = [];
   * scope(() => void cache.push(ones([2]).keep()));
   * cache[0].toArray(); // [1, 1]
   * ```
   */
  keep(): this {
    requireAlive(this.#slot);
    this.#slot.moveTo(rootScope);
    return this;
  }

  /** Frees it at the end of a `using` block. */
  declare [Symbol.dispose]: () => void;

  /** @internal Also keeps frameworks such as Vue from wrapping it in a proxy. */
  get [Symbol.toStringTag](): string {
    return "Tensor";
  }
}

// Compilers lower `using` to the registered symbol where the engine has no `Symbol.dispose`.
Reflect.set(Tensor.prototype, Symbol.dispose ?? Symbol.for("Symbol.dispose"), Tensor.prototype.dispose);

/** @internal The handle of a value that is known to be a tensor. */
export const handle = (tensor: Tensor): Handle => use(slotOf(tensor));

/** @internal The tensor that a bound op gave. */
export const result = (status: Handle): Tensor => new Tensor(admit(checked(status)));

/** @internal Another owner of the same elements. Call it inside a public call. */
export const alias = (tensor: Tensor): Tensor => result(core.alias(handle(tensor)));

/** @internal */
export const isFloat = (tensor: Tensor): boolean => tensor.dtype.includes("float");

/** @internal The tensors that a bound op gave. */
export const results = (status: TensorsStatus): Tensor[] =>
  Array.from({ length: checked(status) - 1 }, (_, index) => result(core.takeResult(index)));
