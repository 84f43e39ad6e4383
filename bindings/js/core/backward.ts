// One gradient call, from the first recorded op to the last gradient. src/autodiff/tape.h has the model.
import { describe, tensorList } from "./arguments.js";
import { during, entry } from "./entry.js";
import { ArgumentError } from "./errors.js";
import { type Holders, scoped } from "./scope.js";
import { alias, handle, isTensor, result, results, type Tensor } from "./tensor.js";
import { endTraces } from "./trace.js";
import { mapTree } from "./tree.js";
import { checked, core, numberFrom } from "./wasm.js";
import { refusingFalseZero } from "./zero-guard.js";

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

export const isDifferentiating = (): boolean => runningCalls > 0;

/** The same values, with a host rule in place of their history. */
export function withHostRule(
  caller: string,
  output: Tensor,
  saved: Tensor[],
  keepsOutput: boolean,
  rule: HostRule,
): Tensor {
  const number = hostRules.push(rule);
  const attach = (value: Tensor, inputs: Tensor[]) =>
    result(core.withHostRule(handle(value), number, tensorList(inputs, "the arguments"), +keepsOutput));
  return entry(caller, attach)(output, saved);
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

/** What one gradient call gives. `unreached` has the gradients of inputs that the value does not depend on. */
export interface Differentiated<Inputs> {
  value: Tensor;
  gradients: Inputs;
  unreached: Set<Tensor>;
  /** The value is a constant, and the function never looked at its input's values to choose it. */
  isUnrelated: boolean;
}

/** The value of `f`, and for each tensor of `inputs` its gradient under the cotangent that `seed` gives. */
export function differentiate<Inputs>(
  caller: string,
  inputs: Inputs,
  f: (watched: Inputs) => unknown,
  seed: (value: Tensor) => Tensor,
  holders?: Holders,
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
    const forward = () =>
      requireTensorResult(
        scoped(caller, () => f(eachInput(watched, alias)), holders),
        caller,
      );
    const { value, isUnrelated } = refusingFalseZero(caller, 1 << (runningCalls - 1), forward);
    core.setRecording(0);
    addCotangent(caller, value, seed(value));
    while (scoped(caller, () => advance(caller)));
    const gradients = eachInput(watched, gradientOf);
    return { value: during(caller, () => alias(value)), gradients, unreached, isUnrelated };
  };
  during(caller, () => checked(core.beginCall()));
  try {
    return scoped(caller, run, { isFinal: ++runningCalls === 1 });
  } finally {
    core.endCall();
    if (--runningCalls === 0) {
      hostRules.length = 0;
      endTraces();
    }
  }
}
