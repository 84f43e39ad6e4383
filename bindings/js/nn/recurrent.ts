import { isPlainObject, type Optional, type Options } from "../core/arguments.js";
import type { PlainDType } from "../core/dtype.js";
import { during } from "../core/entry.js";
import { ShapeError } from "../core/errors.js";
import { scoped } from "../core/scope.js";
import { isFloat, type Tensor } from "../core/tensor.js";
import { cat, stack, zeros } from "../index.js";
import { byFanIn } from "./initial.js";
import { Module } from "./module.js";
import { demand, inputOfRank, requireCounts, requireWithin, settle } from "./settings.js";
import { requireShape } from "./state.js";

/** What all recurrent layers take. `dropout` applies between layers. */
export interface RecurrentSettings {
  numLayers: number;
  bias: boolean;
  dropout: number;
  bidirectional: boolean;
  /** Always true; it is accepted so that PyTorch's arguments carry over. */
  batchFirst: true;
}

const DEFAULTS: RecurrentSettings = { numLayers: 1, bias: true, dropout: 0, bidirectional: false, batchFirst: true };

/** The next state, from the input's and the hidden state's shares of the gates. */
type Cell = (fromInput: Tensor, fromHidden: Tensor, state: Tensor[]) => Tensor[];

/** Its parameters are fields with PyTorch's names, such as `weight_ih_l0` and `bias_hh_l1_reverse`. */
abstract class Recurrent extends Module {
  [parameter: `${"weight" | "bias"}_${string}`]: Tensor;
  readonly #owner: string;
  readonly #hiddenSize: number;
  readonly #dropout: number;
  /** For each layer, the ends of the parameters' names, one per direction. */
  readonly #suffixes: string[][];

  constructor(owner: string, gates: number, inputSize: number, hiddenSize: number, settings: RecurrentSettings) {
    super();
    const { numLayers, bias, dropout, bidirectional, batchFirst } = settings;
    requireCounts(owner, { inputSize, hiddenSize, numLayers });
    requireWithin(owner, { dropout }, 0, 1);
    demand(owner, batchFirst, "batchFirst", "true", batchFirst);
    this.#owner = owner;
    this.#hiddenSize = hiddenSize;
    this.#dropout = dropout;
    this.#suffixes = Array.from({ length: numLayers }, (_, layer) =>
      bidirectional ? [`l${layer}`, `l${layer}_reverse`] : [`l${layer}`],
    );
    const parameter = (...rest: number[]) => byFanIn([gates * hiddenSize, ...rest], hiddenSize);
    for (const [layer, suffixes] of this.#suffixes.entries()) {
      for (const suffix of suffixes) {
        this[`weight_ih_${suffix}`] = parameter(layer === 0 ? inputSize : suffixes.length * hiddenSize);
        this[`weight_hh_${suffix}`] = parameter(hiddenSize);
        if (bias) for (const source of ["ih", "hh"]) this[`bias_${source}_${suffix}`] = parameter();
      }
    }
  }

  protected override get outputDim() {
    return 0 as const;
  }

  /** The output, then each part of the last state. */
  protected run(x: Tensor, initial: Record<string, Optional<Tensor>>, cell: Cell): Tensor[] {
    const owner = this.#owner;
    const { shape } = inputOfRank(owner, x, [2, 3], "[batch, position, feature] or [position, feature]");
    if (shape.at(-2) === 0)
      throw new ShapeError(`${owner}: needs a position or more, but the shape is [${shape.join(", ")}]`);
    const stateShape = [this.#suffixes.flat().length, ...shape.slice(0, -2), this.#hiddenSize];
    const blank = zeros(stateShape, { dtype: isFloat(x) ? (x.dtype as PlainDType) : null });
    const starts = Object.entries(initial).map(([name, given]) =>
      during(owner, () => requireShape(name, given ?? blank, stateShape)),
    );

    const ends: Tensor[][] = [];
    let sequence = x;
    for (const [layer, suffixes] of this.#suffixes.entries()) {
      const input = layer > 0 && this.training && this.#dropout > 0 ? sequence.dropout(this.#dropout) : sequence;
      const outputs = suffixes.map((suffix, direction) => {
        // The input's share of every position is one large product.
        const steps = input.linear(this[`weight_ih_${suffix}`], this[`bias_ih_${suffix}`]).unbind(-2);
        const [weight, bias] = [this[`weight_hh_${suffix}`], this[`bias_hh_${suffix}`]];
        let state = starts.map((start) => start.slice(ends.length));
        const hiddens = (direction === 0 ? steps : steps.reverse()).map((step) => {
          state = scoped(owner, () => cell(step, state[0].linear(weight, bias), state));
          return state[0];
        });
        ends.push(state);
        return stack(direction === 0 ? hiddens : hiddens.reverse(), -2);
      });
      sequence = outputs.length === 1 ? outputs[0] : cat(outputs, -1);
    }
    return [sequence, ...starts.map((_, part) => stack(ends.map((end) => end[part])))];
  }
}

/** `hidden` is `[layers * directions, batch, hiddenSize]`. */
export interface RecurrentOutput {
  output: Tensor;
  hidden: Tensor;
}

/**
 * Elman's recurrent layers, over `[batch, position, feature]`.
 *
 * @example
 * ```ts
 * const { output, hidden } = new nn.RNN(3, 8).forward(ones([2, 5, 3]));
 * [output.shape, hidden.shape]; // [[2, 5, 8], [1, 2, 8]]
 * ```
 */
export class RNN extends Recurrent {
  readonly nonlinearity: "tanh" | "relu";

  constructor(
    inputSize: number,
    hiddenSize: number,
    settings?: Options<RecurrentSettings & { nonlinearity: "tanh" | "relu" }>,
  ) {
    const { nonlinearity, ...chosen } = settle("RNN", settings, {
      ...DEFAULTS,
      nonlinearity: "tanh" as "tanh" | "relu",
    });
    demand("RNN", ["tanh", "relu"].includes(nonlinearity), "nonlinearity", '"tanh" or "relu"', nonlinearity);
    super("RNN", 1, inputSize, hiddenSize, chosen);
    this.nonlinearity = nonlinearity;
  }

  override forward(x: Tensor, initial?: Optional<Tensor>): RecurrentOutput {
    const [output, hidden] = this.run(x, { hidden: initial }, (fromInput, fromHidden) => [
      fromInput.add(fromHidden)[this.nonlinearity](),
    ]);
    return { output, hidden };
  }
}

/**
 * Gated recurrent layers, over `[batch, position, feature]`.
 *
 * @example
 * ```ts
 * new nn.GRU(3, 8, { bidirectional: true }).forward(ones([2, 5, 3])).output.shape; // [2, 5, 16]
 * ```
 */
export class GRU extends Recurrent {
  constructor(inputSize: number, hiddenSize: number, settings?: Options<RecurrentSettings>) {
    super("GRU", 3, inputSize, hiddenSize, settle("GRU", settings, DEFAULTS));
  }

  override forward(x: Tensor, initial?: Optional<Tensor>): RecurrentOutput {
    const [output, hidden] = this.run(x, { hidden: initial }, (fromInput, fromHidden, [previous]) => {
      const size = previous.shape[previous.rank - 1];
      const [inputGates, inputNew] = fromInput.split(2 * size, -1);
      const [hiddenGates, hiddenNew] = fromHidden.split(2 * size, -1);
      const [reset, update] = inputGates.add(hiddenGates).sigmoid().chunk(2, -1);
      return [inputNew.add(reset.mul(hiddenNew)).tanh().lerp(previous, update)];
    });
    return { output, hidden };
  }
}

/**
 * Long short-term memory layers, over `[batch, position, feature]`. A result can be the next call's state.
 *
 * @example
 * ```ts
 * const lstm = new nn.LSTM(3, 8, { numLayers: 2 });
 * const { hidden, cell } = lstm.forward(ones([4, 5, 3]));
 * lstm.forward(ones([4, 1, 3]), { hidden, cell }).cell.shape; // [2, 4, 8]
 * ```
 */
export class LSTM extends Recurrent {
  constructor(inputSize: number, hiddenSize: number, settings?: Options<RecurrentSettings>) {
    super("LSTM", 4, inputSize, hiddenSize, settle("LSTM", settings, DEFAULTS));
  }

  override forward(
    x: Tensor,
    initial?: Optional<{ hidden: Tensor; cell: Tensor }>,
  ): RecurrentOutput & { cell: Tensor } {
    const isState = initial == null || (isPlainObject(initial) && "hidden" in initial && "cell" in initial);
    demand("LSTM", isState, "the state", "{ hidden, cell }", initial);
    const state = { hidden: initial?.hidden, cell: initial?.cell };
    const [output, hidden, cell] = this.run(x, state, (fromInput, fromHidden, [, previous]) => {
      const [input, forget, candidate, out] = fromInput.add(fromHidden).chunk(4, -1);
      const next = forget.sigmoid().mul(previous).add(input.sigmoid().mul(candidate.tanh()));
      return [out.sigmoid().mul(next.tanh()), next];
    });
    return { output, hidden, cell };
  }
}
