// Checks the arguments of layers and optimizers. `owner` is the name that errors carry.
import { expected, flag, integer, type Options, options, real, requireTensor } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { ShapeError } from "../core/errors.js";
import type { Tensor } from "../core/tensor.js";

/** The options with their defaults filled in. Each must have the type of a default that is a flag or a number. */
export function withDefaults<Settings extends object>(
  owner: string,
  given: Options<Settings>,
  defaults: Settings,
): Settings {
  return during(owner, () => {
    const chosen = options(given as Record<string, unknown>, Object.keys(defaults));
    const entries = Object.entries(defaults).map(([key, usual]) => {
      const value = chosen[key] ?? usual;
      if (typeof usual === "boolean") flag(value, key);
      if (typeof usual === "number") real(value, key);
      return [key, value];
    });
    return Object.fromEntries(entries);
  });
}

/** The same where the first option may also be given bare, as in `new Dropout(0.1)`. */
export const withDefaultsOrNumber = <Settings extends object>(
  owner: string,
  given: number | Options<Settings>,
  defaults: Settings,
): Settings =>
  withDefaults(
    owner,
    typeof given === "number" ? ({ [Object.keys(defaults)[0]]: given } as Settings) : given,
    defaults,
  );

/** Refuses `value` unless `isRight`. */
export function requireThat(owner: string, isRight: boolean, name: string, kind: string, value: unknown): void {
  if (!isRight) during(owner, () => expected(name, kind, value));
}

export function requireCounts(owner: string, counts: Record<string, unknown>, least = 1): void {
  for (const [name, count] of Object.entries(counts)) {
    requireThat(owner, during(owner, () => integer(count, name)) >= least, name, `at least ${least}`, count);
  }
}

export function requireWithin(owner: string, values: Record<string, unknown>, low = 0, high = Infinity): void {
  const kind = high === Infinity ? `a number of at least ${low}` : `a number from ${low} to ${high}`;
  for (const [name, value] of Object.entries(values)) {
    requireThat(owner, typeof value === "number" && value >= low && value <= high, name, kind, value);
  }
}

/** One whole number for each of `count` dims. */
export function perDim(owner: string, name: string, value: unknown, count: number, least = 1): number[] {
  const sizes = Array.isArray(value) ? [...value] : Array(count).fill(value);
  requireThat(owner, sizes.length === count, name, `one number or ${count}`, value);
  for (const size of sizes) requireCounts(owner, { [name]: size }, least);
  return sizes;
}

/** The amounts before and after each of `count` dims. */
export function paddingPairs(owner: string, padding: unknown, count: number): [number, number][] {
  const entries = Array.isArray(padding) ? Array.from(padding) : Array(count).fill(padding);
  requireThat(owner, entries.length === count, "padding", `one number or ${count}`, padding);
  return entries.map((entry) => perDim(owner, "padding", entry, 2, 0) as [number, number]);
}

export const inputOf = (x: unknown): Tensor => requireTensor(x, "forward: the input");

/** An input that must have one of these ranks. `layout` names its dims in the error. */
export function inputOfRank(owner: string, x: unknown, ranks: number[], layout: string): Tensor {
  const input = inputOf(x);
  if (ranks.includes(input.rank)) return input;
  throw new ShapeError(`${owner}: the input must be ${layout}, but its shape is [${input.shape.join(", ")}]`);
}

/** Also true of one from another realm, as under a test runner. */
export const isRegExp = (value: unknown): value is RegExp =>
  Object.prototype.toString.call(value) === "[object RegExp]";

/** Chooses tensors: a regular expression that is tried on each one's name, or a function. */
export type Match = RegExp | ((name: string, tensor: Tensor) => boolean);

export function matcher(owner: string, match: Match | undefined): (name: string, tensor: Tensor) => boolean {
  if (isRegExp(match)) return (name) => name.search(match) >= 0;
  return typeof match === "function" ? match : during(owner, () => expected("match", "a RegExp or a function", match));
}
