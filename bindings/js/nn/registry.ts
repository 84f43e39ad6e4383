// What a module knows about its own tensors. It is kept beside the module, out of sight of searches and copies.
import { FIELDS, markOf } from "../core/arguments.js";
import type { Tensor } from "../core/tensor.js";

/** What the choice of a scheme needs to know about a weight. */
export interface Weight {
  /** Several, if it is tied. */
  names: string[];
  tensor: Tensor;
  /** Which of its first two dims counts outputs. */
  outputDim: 0 | 1;
  isEmbedding: boolean;
}

/** Quantizes a weight, or gives nothing to leave it as it is. */
export type Quantizer = (weight: Weight) => Tensor | undefined;

/** Weights that only their module knows, as in an ONNX model. The modules around it reach them through this. */
export interface OwnWeights {
  /** Gives the function that puts the results in place. */
  quantize(quantizer: Quantizer): () => void;
  dispose(): void;
}

/** Paths are names from the module down, such as `weight` or `blocks.0.shift`. */
export class Registry {
  /** Modules that are built later have larger ones. */
  readonly serial = moduleCount++;
  readonly frozen = new Set<string>();
  /** Paths that are parameters whoever assigns to them: a layer's own, those trained, and those unfrozen by name. */
  readonly parameters = new Set<string>();
  /** Whether each buffer is in the state dict. */
  readonly buffers = new Map<string, boolean>();
  /** The fields that a `forward` or a loss has assigned to, each with the parameter that it had before, if any. */
  readonly assigned = new Map<string, Tensor | undefined>();
  /** The fields that are containers. Sub-modules are here without their proxies. */
  readonly containers = new Map<unknown, object>();
  /** A field whose keys are names as they stand: see `flatten`. */
  flatField: string | undefined;
  ownWeights: OwnWeights | undefined;

  /** `fields` is the object behind the module's proxy. */
  constructor(readonly fields: Record<string, unknown>) {
    registries.set(fields, this);
  }
}

const registries = new WeakMap<object, Registry>();

export let moduleCount = 0;

/**
 * A module without its proxy. The library's layers read their weights here, which tells a step that nobody else
 * holds them, so that it frees the old ones without a copy.
 */
export const fieldsOf = <Owner extends object>(module: Owner): Owner => (module as { [FIELDS]: Owner })[FIELDS];

export const registryOf = (module: object): Registry | undefined => registries.get(markOf(module, FIELDS) as object);

/** Tensors that a `forward` or a loss has stored in containers, each with the number of modules at its start. */
export const storedAt = new WeakMap<Tensor, number>();

/** Those of them that a loss has stored, which may also be outside any module. */
export const storedByLoss = new WeakSet<Tensor>();

/** Outside any module, the keys of each container that have been trained. They are as `Registry.parameters`. */
export const trainedKeys = new WeakMap<object, Set<unknown>>();

/** Tensors that the library put in modules' fields and that no user has read, with the number of their places. */
export const unread = new WeakMap<Tensor, number>();

/** Tensors that are known to have been in a model before any running `forward` began. */
export const placed = new WeakSet<Tensor>();
