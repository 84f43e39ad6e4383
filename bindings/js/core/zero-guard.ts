// A value that is not tracked is a constant, whose gradient is zero, unless the function took its input through
// integers or through JavaScript's numbers: then the zero would be false. Branching on them is fine.
import { during } from "./entry.js";
import { ArgumentError } from "./errors.js";
import { generator, withRngState } from "./random.js";
import { handle, isFloat, isTensor, type Tensor } from "./tensor.js";
import { tensorsIn } from "./tree.js";
import { call, core, numberFrom } from "./wasm.js";

/** The gradient calls that a tensor depends on, one bit each. Call it inside a public call. */
export const levelsOf = (tensor: Tensor): number => numberFrom(core.levelsOf(handle(tensor)));

const READERS = ["data", "toArray", "toJSON", "item"];

/** Large enough to show in a `float32` result, and small enough to stay on one side of most branches. */
const NUDGE = 2 ** -9;

/** Moves each number by another share, so that no sum or ratio of them stays the same. */
function nudger(): (read: unknown) => unknown {
  let count = 0;
  return function nudged(read: unknown): unknown {
    if (typeof read === "number") return read + (read || 1) * NUDGE * (1 + ((count++ * Math.SQRT2) % 1));
    return (read as unknown[]).map(nudged);
  };
}

const isDiscrete = (tensor: Tensor): boolean => !isFloat(tensor) && !tensor.quantization;

interface Run {
  value: Tensor;
  /** The op that made the integers which the value comes from. */
  barrier: string | undefined;
  /** The first call that read the input's values, and whether a lone value that was read was 0. */
  reader: string | undefined;
  hasReadZero: boolean;
}

function observed(level: number, f: () => Tensor, onRead = (read: unknown) => read): Run {
  const outer = call.observe;
  const barriers = new WeakMap<Tensor, string>();
  let hasBarriers = false;
  let reader: string | undefined;
  let hasReadZero = false;
  const isTracked = (tensor: Tensor) => (levelsOf(tensor) & level) !== 0;
  const note = (self: unknown, args: unknown[], outcome: unknown) => {
    if (READERS.includes(call.name)) {
      if (!isTensor(self) || !isTracked(self)) return outcome;
      reader ??= call.name;
      hasReadZero ||= outcome === 0;
      return onRead(outcome);
    }
    if (call.name === "detach" || (!hasBarriers && isTensor(outcome) && !isDiscrete(outcome))) return outcome;
    const outputs = tensorsIn(outcome);
    const discrete = outputs.filter(isDiscrete);
    if (outputs.length === 0 || (!hasBarriers && discrete.length === 0)) return outcome;
    const inputs = tensorsIn(isTensor(self) ? [self, args] : args);
    const inherited = inputs.map((input) => barriers.get(input)).find(Boolean);
    const marked = inherited ? outputs : discrete.length > 0 && inputs.some(isTracked) ? discrete : [];
    for (const output of marked) barriers.set(output, inherited ?? call.name);
    hasBarriers ||= marked.length > 0;
    return outcome;
  };
  call.observe = (callee, self, args) => {
    const after = outer?.(callee, self, args);
    return (given) => {
      const outcome = after ? after(given) : given;
      return callee ? note(self, args, outcome) : outcome;
    };
  };
  try {
    const value = f();
    return { value, barrier: barriers.get(value), reader, hasReadZero };
  } finally {
    call.observe = outer;
  }
}

/**
 * What `f` gives, in the gradient call whose bit is `level`. It `isUnrelated` if it is a constant that `f` did not
 * choose by the input's values.
 */
export function refusingFalseZero(caller: string, level: number, f: () => Tensor) {
  const isConstant = (value: Tensor) => (during(caller, () => levelsOf(value)) & level) === 0;
  const random = { ...generator };
  const { value, barrier, reader, hasReadZero } = observed(level, f);
  if (!isConstant(value) || !isFloat(value)) return { value, isUnrelated: false };

  // Whether a constant was chosen by the numbers that were read, or worked out from them, shows only in a second
  // run on slightly other numbers. The usual constant of a branch, 0, is spared that.
  const isComputed = () => {
    if (!hasReadZero && !value.ne(0).any().item()) return false;
    const other = withRngState(random, () => observed(level, f, nudger())).value;
    return isConstant(other) && `${other.data()}` !== `${value.data()}`;
  };
  const cause = barrier ?? (reader && isComputed() ? reader : undefined);
  if (!cause) return { value, isUnrelated: !reader };
  throw new ArgumentError(`${caller}: no gradient exists: the value depends on the input only through ${cause}`);
}
