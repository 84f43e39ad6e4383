// A layer's first weights are drawn only when they are first used, so those that a state dict replaces cost
// nothing. Each takes a seed when the layer is built, so its values do not depend on when that use comes.
import { withRngState } from "../core/random.js";
import { scoped } from "../core/scope.js";
import { Slot } from "../core/slot.js";
import { descriptorOf } from "../core/spill.js";
import { handle, type Shape, slotOf, Tensor } from "../core/tensor.js";
import { checked, core } from "../core/wasm.js";
import { full, rand, randint, zeros } from "../index.js";
import { unread } from "./registry.js";

const MOST_SEED = 2 ** 31 - 1;

/** A `float32` tensor that is parked from the start, and that `make` fills when it is wanted in the heap. */
function deferred(shape: Shape, make: () => Tensor): Tensor {
  const descriptor = scoped("init", () => descriptorOf(slotOf(zeros([]).expand(shape))));
  const slot = new Slot();
  slot.parked = {
    descriptor,
    restore: () => scoped("init", () => checked(core.alias(handle(make())))),
    move() {},
  };
  const tensor = new Tensor(slot);
  unread.set(tensor, 1);
  return tensor;
}

/** @internal */
export function drawn(shape: Shape, draw: () => Tensor): Tensor {
  const seed = scoped("init", () => randint(0, MOST_SEED, []).item());
  return deferred(shape, () => withRngState({ seed, draws: 0 }, draw));
}

export const uniform = (shape: Shape, bound: number): Tensor =>
  drawn(shape, () => rand(shape, { low: -bound, high: bound }));

/** PyTorch's default for weights and biases alike: Kaiming's uniform rule with a slope of the root of 5. */
export const byFanIn = (shape: Shape, fanIn: number): Tensor => uniform(shape, 1 / Math.sqrt(fanIn));

export const xavier = (rows: number, cols: number): Tensor => uniform([rows, cols], Math.sqrt(6 / (rows + cols)));

export const constant = (shape: Shape, value: number): Tensor => deferred(shape, () => full(shape, value));
