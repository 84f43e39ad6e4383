// The one kernel that serves all elementwise optimizers: src/kernels/elementwise/update.h.
import { UpdateArray, UpdateFactor, UpdateRule } from "#boundary";
import { handleList, writeList } from "../core/area.js";
import { optionalHandle } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { handle, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";

/** @internal */
export type Factors = Record<keyof typeof UpdateFactor, number>;

/** @internal The arrays that a rule may keep for each parameter. */
export type Moment = Exclude<keyof typeof UpdateArray, "Parameter">;

/** @internal */
export type Moments = Partial<Record<Moment, Tensor | undefined>>;

/** @internal An optimizer, as the kernel sees it. */
export interface Method {
  rule: keyof typeof UpdateRule;
  /** PyTorch's name for each moment that is kept. */
  moments: Partial<Record<Moment, string | false>>;
  initialValue?: number;
  /** For a parameter's `step`th update, counted from 1. `LearningRate` and `WeightDecay` default to the last two. */
  factors(step: number, lr: number, weightDecay: number): Partial<Factors>;
}

/** Values that change nothing. */
const NEUTRAL: Factors = {
  GradientScale: 1,
  WeightDecay: 0,
  Beta1: 0,
  GradientWeight1: 1,
  Beta2: 1,
  GradientWeight2: 1,
  Shrink: 1,
  LearningRate: 0,
  Eps: 0,
  Nesterov: 0,
  Momentum: 0,
};

/** The names of an enum of the core, each at its code. */
function byCode<Name extends string>(codes: Record<Name, number>): Name[] {
  return (Object.keys(codes) as Name[]).sort((a, b) => codes[a] - codes[b]);
}

const FACTORS = byCode(UpdateFactor);
const ARRAYS = byCode(UpdateArray);

/** @internal The factors as the kernel takes them. Each comes from the first of `choices` that has it. */
export const packed = (...choices: Partial<Factors>[]): number[] =>
  FACTORS.map((name) => choices.find((choice) => name in choice)?.[name] ?? NEUTRAL[name]);

/** @internal The next value of a parameter, in `float32` or `float64`, and of the moments that it has. */
export function update(
  caller: string,
  rule: Method["rule"],
  gradient: Tensor,
  parameter: Tensor,
  moments: Moments,
  factors: number[],
): [Tensor, Moments] {
  const before = ARRAYS.map((name) => (name === "Parameter" ? parameter : moments[name]));
  const outputs = during(caller, () => {
    const arrays = handleList(before.map((array) => optionalHandle(array, "each array")));
    return results(core.update(UpdateRule[rule], handle(gradient), arrays, writeList(factors)));
  });
  const after = before.map((array) => array && outputs.shift());
  const { Parameter, First, Second, Third } = UpdateArray;
  return [after[Parameter] as Tensor, { First: after[First], Second: after[Second], Third: after[Third] }];
}
