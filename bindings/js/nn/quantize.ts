// Chooses how each weight of a model is quantized.
import type { Options } from "../core/arguments.js";
import { ArgumentError } from "../core/errors.js";
import { scoped } from "../core/scope.js";
import { isFloat } from "../core/tensor.js";
import { type Quantizer, registryOf } from "./registry.js";
import { replaceAll } from "./replace.js";
import { type Match, matcher, requireThat, withDefaults } from "./settings.js";
import { isBuffer, isField, isState, join, type Place, tied, traverse } from "./tree.js";

/** The options of `Tensor.quantize`. */
export interface QuantizeScheme {
  bits: 8 | 4;
  mode: "symmetric" | "affine";
  dim: number;
  blockSize: number;
}

/** Another scheme for some weights, or with `skip`, none. The first override that matches a weight is its own. */
export type QuantizeOverride = { match: Match; skip?: boolean } & Partial<QuantizeScheme>;

/** A scheme for all weights, and exceptions by name. */
export type ModuleQuantizeOptions = Options<QuantizeScheme & { overrides: readonly QuantizeOverride[] }>;

const CALLER = "quantize";

/** With one scale for a whole row, 4 bits ruin most models. */
const BLOCK_SIZE = 32;

/** A filter with fewer inputs, as in a first or a depthwise convolution, is small, and sensitive to rounding. */
const LEAST_FILTER_INPUTS = 16;

const NO_SCHEME = { bits: undefined, mode: undefined, dim: undefined, blockSize: undefined };

function quantizer(settings: ModuleQuantizeOptions): Quantizer {
  type Scheme = Partial<QuantizeScheme>;
  const { overrides, ...usual } = withDefaults<Scheme & { overrides: readonly QuantizeOverride[] }>(CALLER, settings, {
    ...NO_SCHEME,
    overrides: [],
  });
  requireThat(CALLER, Array.isArray(overrides), "overrides", "an array", overrides);
  const exceptions = overrides.map((override) => {
    const defaults = { ...NO_SCHEME, match: undefined, skip: false };
    const { match, skip, ...own } = withDefaults<Partial<QuantizeOverride>>(CALLER, override, defaults);
    return { matches: matcher(CALLER, match), skip, own };
  });

  return ({ names, tensor, outputDim, isEmbedding }) => {
    const { skip, own = {} } = exceptions.find(({ matches }) => names.some((name) => matches(name, tensor))) ?? {};
    if (skip) return undefined;
    const asked = (key: "bits" | "dim" | "blockSize") => own[key] ?? usual[key];
    const isThinFilter = tensor.rank > 2 && tensor.shape[1 - outputDim] < LEAST_FILTER_INPUTS;
    const isSpared = asked("bits") === 4 && own.bits === undefined && (isEmbedding || isThinFilter);
    const bits = (isSpared ? 8 : (asked("bits") ?? 8)) as 8 | 4;
    const mode = own.mode ?? usual.mode;
    const present = tensor.quantization;
    if (present && bits > present.bits) {
      if (isSpared) return undefined;
      const cure = "load its floats with { assign: true }, or skip it with overrides";
      throw new ArgumentError(
        `${CALLER}: ${names[0]} has ${present.bits} bits, and ${bits} would add nothing; ${cure}`,
      );
    }
    const blockSize =
      asked("blockSize") ?? (asked("bits") === 4 && asked("dim") === undefined ? BLOCK_SIZE : undefined);
    const dim = asked("dim") ?? (blockSize === undefined ? outputDim : 1 - outputDim);

    // Scales can outweigh what the codes save. A weight then gets fewer of them, or stays as it is.
    const byChannel = { bits, mode, dim: outputDim };
    const floats = tensor.dequantize();
    try {
      for (const scheme of isSpared && isThinFilter ? [byChannel] : [{ bits, mode, dim, blockSize }, byChannel]) {
        const quantized = floats.quantize(scheme);
        if (quantized.nbytes <= (present ? 4 * tensor.size : tensor.nbytes)) return quantized;
        quantized.dispose();
      }
      return undefined;
    } finally {
      floats.dispose();
    }
  };
}

/** What a layer with weights to quantize says about them. */
interface Quantizable {
  outputDim?: 0 | 1;
  isEmbedding?: boolean;
}

const layerOf = (place: Place): Quantizable => (isField(place) ? place.holder : {});

export function quantizeWeights(module: object, settings: ModuleQuantizeOptions): void {
  const quantize = quantizer(settings);
  scoped(CALLER, () => {
    const { places, modules } = traverse(module);
    const pairs = tied(places).flatMap((tie) => {
      const { tensor } = tie[0];
      const layers = tie.map(layerOf);
      const outputDim = layers.find((layer) => layer.outputDim !== undefined)?.outputDim;
      const isWeight = tensor.rank > 1 && (isFloat(tensor) || tensor.quantization);
      if (outputDim === undefined || !isWeight || tie.some((place) => isBuffer(place) || isState(place))) return [];
      const isEmbedding = layers.some((layer) => layer.isEmbedding);
      const quantized = quantize({ names: tie.map(({ name }) => name), tensor, outputDim, isEmbedding });
      return quantized ? [[tie, quantized] as const] : [];
    });
    const commits = Array.from(modules, ([each, prefix]) =>
      registryOf(each)?.ownWeights?.quantize((weight) =>
        quantize({ ...weight, names: weight.names.map((name) => join(prefix, name)) }),
      ),
    );
    replaceAll(CALLER, pairs);
    for (const commit of commits) commit?.();
  });
}
