import { dtypeCode, expected, integer, type Options, options, real, shapeList } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { entry } from "../core/entry.js";
import { generator, nextStream, type RngState } from "../core/random.js";
import { result, type Shape, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

function natural(value: unknown, name: string): number {
  return Number.isSafeInteger(value) && (value as number) >= 0
    ? (value as number)
    : expected(name, "a whole number from 0 to 2^53 - 1", value);
}

const whole = (value: unknown, name: string): number =>
  Number.isInteger(value) ? (value as number) : expected(name, "a whole number", value);

/**
 * Makes what follows repeatable, with any number of threads. Without it, each run differs.
 *
 * @example
 * ```ts
 * manualSeed(1);
 * const first = rand([]).item();
 * manualSeed(1);
 * rand([]).item() === first; // true
 * ```
 */
export const manualSeed = entry("manualSeed", (seed: number): void => {
  Object.assign(generator, { seed: natural(seed, "the seed"), draws: 0 });
});

/**
 * Where the random numbers have got to, as two numbers that can be saved as JSON.
 *
 * @example
 * ```ts
 * manualSeed(7);
 * getRngState(); // { seed: 7, draws: 0 }
 * ```
 */
export const getRngState = entry("getRngState", (): RngState => {
  return { ...generator };
});

/**
 * Goes on from a state that `getRngState` gave.
 *
 * @example
 * ```ts
 * const state = getRngState();
 * const first = rand([]).item();
 * setRngState(state);
 * rand([]).item() === first; // true
 * ```
 */
export const setRngState = entry("setRngState", (state: RngState): void => {
  const { seed, draws } = options(state, ["seed", "draws"]);
  Object.assign(generator, { seed: natural(seed, "seed"), draws: natural(draws, "draws") });
});

/**
 * Uniform numbers from `low` (0) up to `high` (1).
 *
 * @example
 * ```ts
 * rand([100], { low: -1 }).lt(1).all().item(); // true
 * ```
 */
export const rand = entry(
  "rand",
  (shape: Shape, settings?: Options<{ low: number; high: number; dtype: PlainDType }>): Tensor => {
    const { low, high, dtype } = options(settings, ["low", "high", "dtype"]);
    return result(
      core.rand(
        nextStream(),
        shapeList(shape),
        real(low, "low", 0),
        real(high, "high", 1),
        dtypeCode(dtype, "float32"),
      ),
    );
  },
);

/**
 * Normal numbers, by default with mean 0 and standard deviation 1.
 *
 * @example
 * ```ts
 * randn([2, 3], { std: 0.1 }).shape; // [2, 3]
 * ```
 */
export const randn = entry(
  "randn",
  (shape: Shape, settings?: Options<{ mean: number; std: number; dtype: PlainDType }>): Tensor => {
    const { mean, std, dtype } = options(settings, ["mean", "std", "dtype"]);
    return result(
      core.randn(
        nextStream(),
        shapeList(shape),
        real(mean, "mean", 0),
        real(std, "std", 1),
        dtypeCode(dtype, "float32"),
      ),
    );
  },
);

/**
 * Uniform `int32` numbers from `low` up to `high`, which is left out.
 *
 * @example
 * ```ts
 * randint(1, 7, [100]).le(6).all().item(); // true
 * ```
 */
export const randint = entry(
  "randint",
  (low: number, high: number, shape: Shape): Tensor =>
    result(core.randint(nextStream(), shapeList(shape), whole(low, "low"), whole(high, "high"))),
);

/**
 * The `int32` numbers below `n`, shuffled.
 *
 * @example
 * ```ts
 * randperm(3).sort().values.toArray(); // [0, 1, 2]
 * ```
 */
export const randperm = entry("randperm", (n: number): Tensor => result(core.randperm(nextStream(), integer(n, "n"))));
