import type { Options } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { during } from "../core/entry.js";
import { scoped } from "../core/scope.js";
import { alias, type Tensor } from "../core/tensor.js";
import { tensorsIn } from "../core/tree.js";
import { cat, zeros } from "../index.js";
import { isHalf, widen } from "../nn/halves.js";
import { replace } from "../nn/replace.js";
import { requireCounts, requireThat, requireWithin, withDefaults } from "../nn/settings.js";
import type { Tie } from "../nn/tree.js";
import type { Evaluation } from "./evaluate.js";
import { strongWolfe } from "./line-search.js";
import { withMaster } from "./master.js";
import { Optimizer, type StepOptions, type Trainable } from "./optimizer.js";
import type { StateReader } from "./state-reader.js";

/** The defaults are an `lr` of 1, 20 iterations and 25 evaluations a step, a history of 100, and no line search. */
export interface LBFGSSettings {
  lr: number;
  maxIter: number;
  maxEval: number;
  toleranceGrad: number;
  toleranceChange: number;
  historySize: number;
  lineSearchFn: "strong_wolfe" | undefined;
}

/** A move of the parameters, the change of the gradient over it, and their dot product. */
interface Pair {
  move: Tensor;
  change: Tensor;
  curvature: number;
}

/** All the parameters as one vector, with the loss and its gradient there. */
interface Point {
  x: Tensor;
  loss: number;
  gradient: Tensor;
}

const CALLER = "minimize";
const LEAST_CURVATURE = 1e-10;

const dot = (a: Tensor, b: Tensor): number => a.dot(b).item();
const largest = (x: Tensor): number => x.abs().max().item();
const pairOf = (move: Tensor, change: Tensor): Pair => ({ move, change, curvature: dot(move, change) });
const joined = (parts: Tensor[]): Tensor => cat(parts.map((part) => widen(part).flatten()));
const sizesOf = (ties: Tie[]): number[] => ties.map(([{ tensor }]) => tensor.size);

/** The parameters as one vector, with the digits that the master copy adds to half floats. */
function vectorOf(ties: Tie[], master: Tensor | undefined): Tensor {
  const sizes = sizesOf(ties);
  const parts = master?.size === sizes.reduce((a, b) => a + b) ? master.split(sizes) : [];
  return joined(
    ties.map(([{ tensor }], index) => (isHalf(tensor) ? withMaster(CALLER, tensor.flatten(), parts[index]) : tensor)),
  );
}

/** The two-loop recursion: minus the gradient, times the inverse Hessian that the history implies. */
function descent(gradient: Tensor, history: Pair[]): Tensor {
  let direction = gradient.neg();
  const addTo = (vector: Tensor, factor: number) => {
    const before = direction;
    direction = scoped(CALLER, () => before.add(vector.mul(factor)));
    before.dispose();
  };
  const shares: number[] = [];
  for (const { move, change, curvature } of history.toReversed()) {
    shares.unshift(dot(move, direction) / curvature);
    addTo(change, -shares[0]);
  }
  const newest = history.at(-1);
  if (newest) direction = direction.mul(newest.curvature / dot(newest.change, newest.change));
  for (const [index, { move, change, curvature }] of history.entries())
    addTo(move, shares[index] - dot(change, direction) / curvature);
  return direction;
}

/**
 * Limited-memory BFGS, for small, smooth problems with no noise. One `minimize` calls the loss many times.
 *
 * @example
 * ```ts
 * const parameters = { w: tensor([0, 0]) };
 * const optimizer = new optim.LBFGS(parameters, { lineSearchFn: "strong_wolfe" });
 * optimizer.minimize(() => parameters.w.mseLoss(tensor([1.5, -2.5])));
 * parameters.w.toArray(); // [1.5, -2.5]
 * ```
 */
export class LBFGS extends Optimizer {
  readonly #settings: LBFGSSettings;
  #history: Pair[] = [];
  /** The last move, and the gradient from before it. */
  #last: { move: Tensor; gradient: Tensor } | undefined;
  /** All the parameters, unrounded, if any is a half float. */
  #master: Tensor | undefined;

  constructor(model: Trainable, settings?: Options<LBFGSSettings>) {
    const defaults = { lr: 1, maxIter: 20, maxEval: 0, toleranceGrad: 1e-7, toleranceChange: 1e-9, historySize: 100 };
    const chosen = withDefaults<LBFGSSettings>("LBFGS", settings, { ...defaults, lineSearchFn: undefined });
    const { lr, maxIter, toleranceGrad, toleranceChange, historySize, lineSearchFn } = chosen;
    super("LBFGS", model, lr);
    const maxEval = settings?.maxEval ?? Math.floor(1.25 * maxIter);
    requireCounts("LBFGS", { maxIter, maxEval, historySize });
    requireWithin("LBFGS", { toleranceGrad, toleranceChange });
    requireThat(
      "LBFGS",
      [undefined, "strong_wolfe"].includes(lineSearchFn),
      "lineSearchFn",
      '"strong_wolfe"',
      lineSearchFn,
    );
    this.#settings = { ...chosen, maxEval };
  }

  /** It takes no clipping, which would spoil the curvature that it learns. */
  override minimize(loss: () => Tensor, settings?: StepOptions): number {
    const isUnclipped = Object.values(settings ?? {}).every((limit) => limit == null || limit === Infinity);
    requireThat(CALLER, isUnclipped, "the options", "left out, since LBFGS does not clip", settings);
    const { maxIter, maxEval, toleranceGrad, toleranceChange, lineSearchFn } = this.#settings;
    let ties: Tie[] = [];
    let evaluations = 0;
    const gradientOf = (found: Evaluation) => {
      const byName = new Map(found.ties.map(([{ name }], index) => [name, found.grads[index]]));
      return joined(ties.map(([{ name, tensor }]) => byName.get(name) ?? zeros(tensor.shape)));
    };
    const evaluate = (x: Tensor): Point =>
      scoped(CALLER, () => {
        evaluations++;
        this.#put(ties, x);
        const found = this.differentiate(CALLER, loss);
        return { x, loss: found.value, gradient: gradientOf(found) };
      });

    /** Moves the parameters once. Gives the new point, or nothing if that was the last move. */
    const iterate = (from: Point, isLast: boolean): Point | undefined => {
      const { x, gradient } = from;
      const firstScale = this.#last ? 1 : Math.min(1, 1 / gradient.abs().sum().item());
      this.#learn(gradient);
      const direction = descent(gradient, this.#history);
      const slope = dot(gradient, direction);
      let t = this.lr * firstScale;
      const along = (length: number) => x.add(direction.mul(length));
      const probe = (length: number) => {
        const point = evaluate(along(length));
        return { ...point, t: length, slope: dot(point.gradient, direction) };
      };
      const isDownhill = slope <= -toleranceChange;
      let to: (Point & { t: number }) | undefined;
      if (isDownhill && lineSearchFn) {
        to = strongWolfe(probe, { ...from, t: 0, slope }, t, maxEval - evaluations, 1e-9 / largest(direction));
        t = to.t;
      }
      const move = direction.mul(t);
      this.#hold(this.#history, { move, gradient: gradient.detach() });
      if (!isDownhill) return undefined;
      if (to || isLast) this.#put(ties, to?.x ?? along(t));
      if (isLast) return undefined;
      to ??= probe(t);
      const isStuck = largest(move) <= toleranceChange || Math.abs(to.loss - from.loss) < toleranceChange;
      return isStuck || evaluations >= maxEval ? undefined : to;
    };

    return scoped(CALLER, () => {
      // Only a first run of the loss tells the parameters from the state that it assigns to.
      const first = this.differentiate(CALLER, loss);
      evaluations++;
      ties = this.trainable(CALLER);
      const start = { x: vectorOf(ties, this.#master), loss: first.value, gradient: gradientOf(first) };
      this.#undoneOnError(ties, () => {
        if (this.#last && this.#last.move.size !== start.x.size) this.dispose();
        let point: Point | undefined = start;
        for (let count = 1; point && largest(point.gradient) > toleranceGrad; count++) {
          const from: Point = point;
          point = scoped(CALLER, () => iterate(from, count === maxIter));
        }
      });
      return start.loss;
    });
  }

  override dispose(): void {
    this.#hold([], undefined);
    this.#setMaster(undefined);
  }

  #put(ties: Tie[], x: Tensor): void {
    const parts = x.split(sizesOf(ties));
    for (const [index, tie] of ties.entries()) {
      const { shape, dtype } = tie[0].tensor;
      replace(tie, parts[index].reshape(shape).cast(dtype as PlainDType));
    }
    this.#setMaster(ties.some(([{ tensor }]) => isHalf(tensor)) ? x.detach() : undefined);
  }

  #setMaster(master: Tensor | undefined): void {
    this.#master?.dispose();
    this.#master = master?.keep();
  }

  /** If `step` throws, the parameters and the state are as they were before. Call it in a scope. */
  #undoneOnError(ties: Tie[], step: () => void): void {
    const saved = (tensor: Tensor) => during(CALLER, () => alias(tensor));
    const parameters = ties.map(([{ tensor }]) => saved(tensor));
    const history = this.#history.map((pair) => ({ ...pair, move: saved(pair.move), change: saved(pair.change) }));
    const last = this.#last && { move: saved(this.#last.move), gradient: saved(this.#last.gradient) };
    const master = this.#master && saved(this.#master);
    try {
      step();
    } catch (error) {
      for (const [index, tie] of ties.entries()) replace(tie, parameters[index]);
      this.#hold(history, last);
      this.#setMaster(master);
      throw error;
    }
  }

  /** Adds the last move to the history, if the loss curves upward along it. */
  #learn(gradient: Tensor): void {
    if (!this.#last) return;
    const pair = pairOf(this.#last.move, gradient.sub(this.#last.gradient));
    if (pair.curvature > LEAST_CURVATURE)
      this.#hold([...this.#history, pair].slice(-this.#settings.historySize), this.#last);
  }

  /** Keeps the tensors of a new state, and frees those that only the old one had. */
  #hold(history: Pair[], last: { move: Tensor; gradient: Tensor } | undefined): void {
    const kept = new Set(tensorsIn([history, last]).map((tensor) => tensor.keep()));
    for (const tensor of tensorsIn([this.#history, this.#last])) if (!kept.has(tensor)) tensor.dispose();
    this.#history = history;
    this.#last = last;
  }

  /** @internal */
  protected override savedState(): [string, Tensor][] {
    const pairs = this.#history.flatMap(({ move, change }, index): [string, Tensor][] => [
      [`move.${index}`, move],
      [`change.${index}`, change],
    ]);
    return [...Object.entries({ ...this.#last, ...(this.#master && { master: this.#master }) }), ...pairs];
  }

  /** @internal */
  protected override readState(reader: StateReader): () => void {
    const size = this.trainable("loadStateDict").reduce((total, [{ tensor }]) => total + tensor.size, 0);
    const read = (name: string) => reader.tensor(name, [size]);
    const last = reader.has("move") ? { move: read("move"), gradient: read("gradient") } : undefined;
    const history: Pair[] = [];
    for (let index = 0; reader.has(`move.${index}`); index++)
      history.push(pairOf(read(`move.${index}`), read(`change.${index}`)));
    const master = reader.has("master") ? read("master") : undefined;
    return () => {
      this.#hold(history, last);
      this.#setMaster(master);
    };
  }
}
