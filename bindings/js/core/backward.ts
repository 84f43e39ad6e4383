// One gradient call, from the first recorded op to the last gradient. src/autodiff/tape.h has the model.
import { describe, tensorList } from "./arguments.js";
import { isInteger } from "./dtype.js";
import { during } from "./entry.js";
import { ArgumentError } from "./errors.js";
import { scoped } from "./scope.js";
import { residents } from "./slot.js";
import { alias, handle, isFloat, isTensor, result, results, type Tensor } from "./tensor.js";
import { mapTree } from "./tree.js";
import { call, checked, core, numberFrom } from "./wasm.js";

/** Given the cotangent, the output if it was kept, and the saved tensors; it calls `addCotangent`. */
type HostRule = (cotangent: Tensor, ...kept: Tensor[]) => void;

/** Numbered from 1, and kept until the outermost call ends. */
const hostRules: HostRule[] = [];
let runningCalls = 0;

export function requireTensorResult(value: unknown, caller: string): Tensor {
  if (isTensor(value)) return value;
  throw new ArgumentError(`${caller}: the function must return a tensor, but returned ${describe(value)}`);
}

export function addCotangent(caller: string, target: Tensor, cotangent: Tensor): void {
  during(caller, () => checked(core.addCotangent(handle(target), handle(cotangent))));
}

/** What `forward` gives, with a host rule in place of its history. All else that `forward` makes is freed. */
export function withHostRule(
  caller: string,
  forward: () => Tensor,
  saved: Tensor[],
  keepsOutput: boolean,
  rule: HostRule,
): Tensor {
  if (runningCalls === 0) return scoped(caller, forward);
  residents.scope.isNeededLater = true;
  const number = hostRules.push(rule);
  const attach = (output: Tensor) =>
    during(caller, () =>
      result(core.withHostRule(handle(output), number, tensorList(saved, "the arguments"), +keepsOutput)),
    );
  return scoped(caller, () => attach(forward()), true);
}

/** Runs a part of the forward pass again, during the backward pass. */
export function recordingAgain<Result>(body: () => Result): Result {
  core.setRecording(1);
  try {
    return body();
  } finally {
    core.setRecording(0);
  }
}

/** Runs up to the next host rule and through it. Gives whether there was one. */
function advance(caller: string): boolean {
  const [number, cotangent, ...kept] = during(caller, () => results(core.runBackward()));
  if (number) hostRules[number.item() - 1](cotangent, ...kept);
  return number !== undefined;
}

export const isTracked = (tensor: Tensor): boolean => numberFrom(core.levelsOf(handle(tensor))) !== 0;

const READERS = ["data", "toArray", "item"];

/**
 * Runs `f`. A value that is not tracked is a constant, whose gradient is zero, unless `f` took its input through
 * integers or out of the library: then the zero would be false.
 */
function runForward(caller: string, f: () => unknown): Tensor {
  const { observe } = call;
  let barrier: string | undefined;
  call.observe = (self, outcome) => {
    const stops = isTensor(outcome)
      ? outcome.dtype === "bool" || isInteger(outcome.dtype)
      : READERS.includes(call.name);
    if (stops && isTensor(self) && isTracked(self)) barrier ??= call.name;
  };
  try {
    const value = requireTensorResult(scoped(caller, f), caller);
    if (!barrier || !isFloat(value) || during(caller, () => isTracked(value))) return value;
    throw new ArgumentError(`${caller}: no gradient exists: the value depends on the input only through ${barrier}`);
  } finally {
    call.observe = observe;
  }
}

/** What one gradient call gives. `unreached` has the gradients of inputs that the value does not depend on. */
export interface Differentiated<Inputs> {
  value: Tensor;
  gradients: Inputs;
  unreached: Set<Tensor>;
}

/** The value of `f`, and for each tensor of `inputs` its gradient under the cotangent that `seed` gives. */
export function differentiate<Inputs>(
  caller: string,
  inputs: Inputs,
  f: (watched: Inputs) => unknown,
  seed: (value: Tensor) => Tensor,
): Differentiated<Inputs> {
  const eachInput = (tree: Inputs, change: (input: Tensor) => Tensor) =>
    during(caller, () => mapTree(tree, "the input", change));
  const unreached = new Set<Tensor>();
  const gradientOf = (input: Tensor) => {
    const gradient = result(core.gradientOf(handle(input)));
    if (!numberFrom(core.isReached(handle(input)))) unreached.add(gradient);
    return gradient;
  };
  const run = () => {
    const watched = eachInput(inputs, (input) => result(core.watch(handle(input))));
    // `f` gets tensors of its own to dispose of, and its temporaries go before the backward pass.
    const value = runForward(caller, () => f(eachInput(watched, alias)));
    core.setRecording(0);
    addCotangent(caller, value, seed(value));
    while (scoped(caller, () => advance(caller)));
    return { value: during(caller, () => alias(value)), gradients: eachInput(watched, gradientOf), unreached };
  };
  during(caller, () => checked(core.beginCall()));
  try {
    return scoped(caller, run, ++runningCalls === 1);
  } finally {
    core.endCall();
    if (--runningCalls === 0) hostRules.length = 0;
  }
}
