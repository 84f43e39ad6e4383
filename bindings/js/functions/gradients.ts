import { expected, requireTensor } from "../core/arguments.js";
import {
  addCotangent,
  type Differentiated,
  differentiate,
  isDifferentiating,
  recordingAgain,
  requireTensorResult,
  withHostRule,
} from "../core/backward.js";
import type { PlainDType } from "../core/dtype.js";
import { during } from "../core/entry.js";
import { ArgumentError, ShapeError } from "../core/errors.js";
import { type Holders, requireSynchronous, scoped } from "../core/scope.js";
import { residents } from "../core/slot.js";
import { isFloat, type Tensor } from "../core/tensor.js";
import { Trace } from "../core/trace.js";
import type { TensorTree } from "../core/tree.js";
import { levelsOf } from "../core/zero-guard.js";
import { ones } from "./filled.js";

/** @internal `valueAndGrad(f)(input)`, for a call that has another name in errors. */
export function gradientOfScalar<Input>(
  caller: string,
  f: (input: Input) => unknown,
  input: Input,
  holders: Holders,
): Differentiated<Input> {
  const seed = ({ size, shape }: Tensor) => {
    if (size === 1) return ones(shape);
    throw new ShapeError(
      `${caller}: the function must return one value, not shape [${shape.join(", ")}]; use sum(), mean() or vjp`,
    );
  };
  return differentiate(caller, input, f, seed, holders);
}

/**
 * Turns a function that gives one value into one that gives its gradient with respect to the first
 * argument: a tensor, or arrays, maps and objects of tensors. Calls nest, for higher orders.
 *
 * @example
 * ```ts
 * const cube = (x: Tensor) => x.mul(x).mul(x);
 * grad(cube)(tensor(2)).item(); // 12
 * grad(grad(cube))(tensor(5)).item(); // 30
 * ```
 */
export function grad<Input extends TensorTree = Tensor, Rest extends unknown[] = []>(
  f: (input: Input, ...rest: Rest) => Tensor,
): (input: Input, ...rest: Rest) => Input {
  requireSynchronous(f, "grad");
  return (input, ...rest) => {
    const { value, gradients } = gradientOfScalar("grad", (watched) => f(watched, ...rest), input, { args: rest });
    value.dispose();
    return gradients;
  };
}

/**
 * Like `grad`, but gives the function's value too.
 *
 * @example
 * ```ts
 * const line = ({ w, b }: Record<string, Tensor>) => w.mul(3).add(b);
 * const { value, grad } = valueAndGrad(line)({ w: tensor(2), b: tensor(1) });
 * [value.item(), grad.w.item(), grad.b.item()]; // [7, 3, 1]
 * ```
 */
export function valueAndGrad<Input extends TensorTree = Tensor, Rest extends unknown[] = []>(
  f: (input: Input, ...rest: Rest) => Tensor,
): (input: Input, ...rest: Rest) => { value: Tensor; grad: Input } {
  requireSynchronous(f, "valueAndGrad");
  return (input, ...rest) => {
    const { value, gradients } = gradientOfScalar("valueAndGrad", (watched) => f(watched, ...rest), input, {
      args: rest,
    });
    return { value, grad: gradients };
  };
}

/**
 * `f(...inputs)`, and for each input the gradient of that value weighted by `cotangent`, which has its shape.
 *
 * @example
 * ```ts
 * const { grads } = vjp((a, b) => a.mul(b), [tensor([1, 2]), tensor([3, 4])], tensor([1, 10]));
 * grads[0].toArray(); // [3, 40]
 * ```
 */
export function vjp<Inputs extends TensorTree[]>(
  f: (...inputs: Inputs) => Tensor,
  inputs: [...Inputs],
  cotangent: Tensor,
): { value: Tensor; grads: Inputs } {
  requireSynchronous(f, "vjp");
  if (!Array.isArray(inputs)) expected("vjp: inputs", "an array", inputs);
  requireTensor(cotangent, "vjp: cotangent");
  const { value, gradients } = differentiate<Inputs>(
    "vjp",
    inputs,
    (watched) => f(...watched),
    () => cotangent,
  );
  return { value, grads: gradients };
}

/**
 * A function of tensors with a gradient of your own. `backward` is given the cotangent, the inputs and the
 * output, and gives one gradient per input, with `null` for zero.
 *
 * @example
 * ```ts
 * const halved = customGrad((x) => x.mul(2), (cotangent) => [cotangent.mul(0.5)]);
 * grad(halved)(tensor(3)).item(); // 0.5
 * ```
 */
export function customGrad<Inputs extends Tensor[]>(
  forward: (...inputs: Inputs) => Tensor,
  backward: (cotangent: Tensor, inputs: Inputs, output: Tensor) => Tensor | readonly (Tensor | null)[],
): (...inputs: Inputs) => Tensor {
  const caller = "customGrad";
  requireSynchronous(forward, caller);
  requireSynchronous(backward, caller);
  const rule = (cotangent: Tensor, output: Tensor, ...inputs: Tensor[]) => {
    // The core keeps the gradient of a half float in float32.
    const gradients = [backward(cotangent.cast(output.dtype as PlainDType), inputs as Inputs, output)].flat();
    if (gradients.length !== inputs.length) {
      throw new ArgumentError(
        `${caller}: backward must give ${inputs.length} gradients, one per input, but gave ${gradients.length}`,
      );
    }
    gradients.forEach((gradient, index) => {
      if (gradient !== null && isFloat(inputs[index]))
        addCotangent(caller, inputs[index], requireTensorResult(gradient, caller));
    });
  };
  const run = (inputs: Inputs) => {
    const detached = inputs.map((input) => requireTensor(input, `${caller}: each argument`).detach());
    const output = requireTensorResult(forward(...(detached as Inputs)), caller);
    if (during(caller, () => levelsOf(output)) !== 0)
      throw new ArgumentError(`${caller}: forward uses a tensor that needs a gradient; pass it as an argument`);
    return isDifferentiating() ? withHostRule(caller, output, inputs, true, rule) : output;
  };
  return (...inputs) => {
    // `backward` may use tensors of the scope that it was made in.
    if (isDifferentiating()) residents.scope.isNeededLater = true;
    return scoped(caller, () => run(inputs), { isFinal: true });
  };
}

/**
 * The same function, but a gradient call keeps only the tensors that go into it, and repeats its ops for the
 * backward pass. `f` itself runs once, so gradients and side effects are those of a plain call.
 *
 * @example
 * ```ts
 * const block = checkpoint((x: Tensor) => x.mul(x).mul(x));
 * grad(block)(tensor(2)).item(); // 12
 * ```
 */
export function checkpoint<Inputs extends unknown[] = Tensor[]>(
  f: (...inputs: Inputs) => Tensor,
): (...inputs: Inputs) => Tensor {
  const caller = "checkpoint";
  requireSynchronous(f, caller);
  return (...inputs) => {
    if (!isDifferentiating()) return requireTensorResult(f(...inputs), caller);
    const trace = new Trace();
    const output = requireTensorResult(
      trace.record(() => f(...inputs)),
      caller,
    );
    const recipe = trace.recipeFor(output);
    if (!recipe) return output;
    const rule = (cotangent: Tensor, ...sources: Tensor[]) =>
      addCotangent(
        caller,
        recordingAgain(() => recipe.replay(sources)),
        cotangent,
      );
    // A constant must stay one, whatever went into it.
    const isConstant = during(caller, () => levelsOf(output)) === 0;
    const checkpointed = withHostRule(caller, output, isConstant ? [] : recipe.sources, false, rule);
    trace.dropResults();
    return checkpointed;
  };
}
