// One gradient call, from the first recorded op to the last gradient. src/autodiff/tape.h has the model.
import { describe, tensorList } from "./arguments.js";
import { during } from "./entry.js";
import { ArgumentError } from "./errors.js";
import { scoped } from "./scope.js";
import { handle, isTensor, result, results, type Tensor } from "./tensor.js";
import { mapTree } from "./tree.js";
import { checked, core } from "./wasm.js";

/** Given the cotangent, the output if it was kept, and the saved tensors; it calls `addCotangent`. */
type HostRule = (cotangent: Tensor, ...kept: Tensor[]) => void;

/** Numbered from 1, and kept until the outermost call ends. */
const hostRules: HostRule[] = [];
let runningCalls = 0;

export const isDifferentiating = (): boolean => runningCalls > 0;

export function requireTensorResult(value: unknown, caller: string): Tensor {
  if (isTensor(value)) return value;
  throw new ArgumentError(`${caller}: the function must return a tensor, but returned ${describe(value)}`);
}

export function addCotangent(caller: string, target: Tensor, cotangent: Tensor): void {
  during(caller, () => checked(core.addCotangent(handle(target), handle(cotangent))));
}

export function withHostRule(
  caller: string,
  output: Tensor,
  saved: Tensor[],
  keepsOutput: boolean,
  rule: HostRule,
): Tensor {
  const number = hostRules.push(rule);
  return during(caller, () =>
    result(core.withHostRule(handle(output), number, tensorList(saved, "the arguments"), +keepsOutput)),
  );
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

/** The value of `f`, and for each tensor of `inputs` its gradient under the cotangent that `seed` gives. */
export function differentiate<Inputs>(
  caller: string,
  inputs: Inputs,
  f: (watched: Inputs) => unknown,
  seed: (value: Tensor) => Tensor,
): { value: Tensor; gradients: Inputs } {
  during(caller, () => checked(core.beginCall()));
  runningCalls++;
  const eachInput = (tree: Inputs, op: string) =>
    during(caller, () => mapTree(tree, "the input", (input) => result(core[op](handle(input)))));
  try {
    return scoped(caller, () => {
      // `f` gets tensors of its own, so that it is free to dispose of them.
      const watched = eachInput(inputs, "watch");
      const ruleCount = hostRules.length;
      const finish = (value: Tensor) => {
        core.setRecording(0);
        addCotangent(caller, value, seed(value));
        while (scoped(caller, () => advance(caller)));
        return value;
      };
      // The forward pass's temporaries go first, unless a host rule may still use them.
      let isFinished = false;
      const value = requireTensorResult(
        scoped(caller, () => {
          const output = f(eachInput(watched, "alias"));
          isFinished = isTensor(output) && hostRules.length > ruleCount;
          return isFinished ? finish(output as Tensor) : output;
        }),
        caller,
      );
      if (!isFinished) finish(value);
      return {
        value: during(caller, () => result(core.alias(handle(value)))),
        gradients: eachInput(watched, "gradientOf"),
      };
    });
  } finally {
    core.endCall();
    if (--runningCalls === 0) hostRules.length = 0;
  }
}
