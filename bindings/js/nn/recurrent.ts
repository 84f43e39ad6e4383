import { Cell } from "#boundary";
import {
  isPlainObject,
  type Optional,
  type Options,
  optionalHandle,
  options,
  requireTensor,
  tensorHandle,
  wholeNumbers,
} from "../core/arguments.js";
import { during, entry } from "../core/entry.js";
import { ShapeError } from "../core/errors.js";
import { handle, results, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";
import { cat, stack, tensor } from "../index.js";
import { byFanIn } from "./initial.js";
import { Module } from "./module.js";
import { fieldsOf } from "./registry.js";
import { inputOfRank, requireCounts, requireThat, requireWithin, withDefaults } from "./settings.js";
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

/**
 * `lengths` has the length of each sequence of a padded batch. Later positions are not read, and their output
 * is zero; the last state is that of a sequence's own end.
 */
export type SequenceOptions = Options<{ lengths: Tensor | readonly number[] }>;

const CELLS = { tanh: Cell.RnnTanh, relu: Cell.RnnRelu, gru: Cell.Gru, lstm: Cell.Lstm };

type Maybe = Tensor | undefined;
type LayerTensors = [inputWeight: Tensor, hiddenWeight: Tensor, inputBias: Maybe, hiddenBias: Maybe];

/** One layer in one direction, with time as the first dim: the output, then each part of the last state. */
function layerCall(
  cell: (typeof CELLS)[keyof typeof CELLS],
  direction: number,
  ...tensors: [...LayerTensors, Tensor, Maybe, Maybe, Maybe]
) {
  const [inputWeight, hiddenWeight, inputBias, hiddenBias, x, hidden, cellState, lengths] = tensors;
  return results(
    core.recurrent(
      cell,
      direction,
      tensorHandle(inputWeight, "weight_ih"),
      tensorHandle(hiddenWeight, "weight_hh"),
      optionalHandle(inputBias, "bias_ih"),
      optionalHandle(hiddenBias, "bias_hh"),
      handle(x),
      optionalHandle(hidden, "hidden"),
      optionalHandle(cellState, "cell"),
      optionalHandle(lengths, "lengths"),
    ),
  );
}

function lengthsOf(settings: SequenceOptions): Tensor | undefined {
  const { lengths } = options(settings, ["lengths"]);
  if (Array.isArray(lengths)) return tensor(wholeNumbers(lengths, "lengths"), { dtype: "int32" });
  return lengths == null ? undefined : requireTensor(lengths, "lengths").flatten();
}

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
    requireThat(owner, batchFirst, "batchFirst", "true", batchFirst);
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
  protected run(
    x: Tensor,
    initial: Record<string, Optional<Tensor>>,
    cell: keyof typeof CELLS,
    settings: SequenceOptions,
  ): Tensor[] {
    const owner = this.#owner;
    const { shape } = inputOfRank(owner, x, [2, 3], "[batch, position, feature] or [position, feature]");
    if (shape.at(-2) === 0)
      throw new ShapeError(`${owner}: needs a position or more, but the shape is [${shape.join(", ")}]`);
    const isBatch = shape.length === 3;
    const stateShape = [this.#suffixes.flat().length, ...shape.slice(0, -2), this.#hiddenSize];
    const lengths = during(owner, () => lengthsOf(settings));
    const starts = Object.entries(initial).map(([name, given]) => {
      const start = given == null ? undefined : during(owner, () => requireShape(name, given, stateShape));
      return isBatch ? start : start?.unsqueeze(1);
    });

    // The core takes time as the first dim.
    let sequence = isBatch ? x.swapDims(0, 1) : x.unsqueeze(1);
    const runLayer = entry(owner, layerCall, Infinity);
    const ends: Tensor[][] = [];
    for (const [layer, suffixes] of this.#suffixes.entries()) {
      const drops = layer > 0 && this.training && this.#dropout > 0;
      const input = drops ? sequence.swapDims(0, 1).dropout(this.#dropout).swapDims(0, 1) : sequence;
      const outputs = suffixes.map((suffix, direction) => {
        const parameters = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"].map(
          (name) => fieldsOf(this)[`${name}_${suffix}` as `weight_${string}`],
        );
        const [hidden, cellState] = starts.map((start) => start?.slice(ends.length));
        const [output, ...end] = runLayer(
          CELLS[cell],
          direction,
          ...(parameters as LayerTensors),
          input,
          hidden,
          cellState,
          lengths,
        );
        ends.push(end);
        return output;
      });
      sequence = outputs.length === 1 ? outputs[0] : cat(outputs, -1);
    }
    const lasts = starts.map((_, part) => stack(ends.map((end) => end[part])));
    return isBatch
      ? [sequence.swapDims(0, 1).contiguous(), ...lasts]
      : [sequence, ...lasts].map((part) => part.squeeze(1));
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
  static override name = "RNN";

  readonly nonlinearity: "tanh" | "relu";

  constructor(
    inputSize: number,
    hiddenSize: number,
    settings?: Options<RecurrentSettings & { nonlinearity: "tanh" | "relu" }>,
  ) {
    const { nonlinearity, ...chosen } = withDefaults("RNN", settings, {
      ...DEFAULTS,
      nonlinearity: "tanh" as "tanh" | "relu",
    });
    requireThat("RNN", ["tanh", "relu"].includes(nonlinearity), "nonlinearity", '"tanh" or "relu"', nonlinearity);
    super("RNN", 1, inputSize, hiddenSize, chosen);
    this.nonlinearity = nonlinearity;
  }

  override forward(x: Tensor, initial?: Optional<Tensor>, settings?: SequenceOptions): RecurrentOutput {
    const [output, hidden] = this.run(x, { hidden: initial }, this.nonlinearity, settings);
    return { output, hidden };
  }
}

/**
 * Gated recurrent layers, over `[batch, position, feature]`.
 *
 * @example
 * ```ts
 * const gru = new nn.GRU(3, 8, { bidirectional: true });
 * gru.forward(ones([2, 5, 3]), null, { lengths: [5, 2] }).output.shape; // [2, 5, 16]
 * ```
 */
export class GRU extends Recurrent {
  static override name = "GRU";

  constructor(inputSize: number, hiddenSize: number, settings?: Options<RecurrentSettings>) {
    super("GRU", 3, inputSize, hiddenSize, withDefaults("GRU", settings, DEFAULTS));
  }

  override forward(x: Tensor, initial?: Optional<Tensor>, settings?: SequenceOptions): RecurrentOutput {
    const [output, hidden] = this.run(x, { hidden: initial }, "gru", settings);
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
  static override name = "LSTM";

  constructor(inputSize: number, hiddenSize: number, settings?: Options<RecurrentSettings>) {
    super("LSTM", 4, inputSize, hiddenSize, withDefaults("LSTM", settings, DEFAULTS));
  }

  override forward(
    x: Tensor,
    initial?: Optional<{ hidden: Tensor; cell: Tensor }>,
    settings?: SequenceOptions,
  ): RecurrentOutput & { cell: Tensor } {
    const isState = initial == null || (isPlainObject(initial) && "hidden" in initial && "cell" in initial);
    requireThat("LSTM", isState, "the state", "{ hidden, cell }", initial);
    const state = { hidden: initial?.hidden, cell: initial?.cell };
    const [output, hidden, cell] = this.run(x, state, "lstm", settings);
    return { output, hidden, cell };
  }
}
