import { IndexError } from "../core/errors.js";
import type { Tensor } from "../core/tensor.js";
import { type Layer, Module } from "./module.js";
import { requireThat } from "./settings.js";

/**
 * A list of modules, whose keys in the state dict are their positions.
 *
 * @example
 * ```ts
 * const list = new nn.ModuleList<nn.Layer>([new nn.ReLU()]).append(new nn.Linear(1, 1, { bias: false }));
 * [list.length, Object.keys(list.stateDict())]; // [2, ["1.weight"]]
 * ```
 */
export class ModuleList<Item extends Module = Layer> extends Module {
  static override name = "ModuleList";

  [position: number]: Item;
  /** The number of modules. */
  length = 0;

  constructor(modules: Iterable<Item> = []) {
    super();
    requireThat("ModuleList", Symbol.iterator in Object(modules), "the argument", "an array of modules", modules);
    for (const module of modules) this.append(module);
  }

  /**
   * Adds a module at the end.
   *
   * @example
   * ```ts
   * new nn.Sequential().append(new nn.ReLU()).length; // 1
   * ```
   */
  append(module: Item): this {
    requireThat("append", module instanceof Module, "each item", "a module, such as new nn.ReLU()", module);
    this[this.length++] = module;
    return this;
  }

  /**
   * The module at a position. A negative one counts from the end.
   *
   * @example
   * ```ts
   * new nn.Sequential(new nn.ReLU(), new nn.Tanh()).at(-1) instanceof nn.Tanh; // true
   * ```
   */
  at(position: number): Item {
    const module = this[position < 0 ? position + this.length : position];
    if (module) return module;
    throw new IndexError(`at: position ${position} is out of range for ${this.length} modules`);
  }

  *[Symbol.iterator](): IterableIterator<Item> {
    for (let position = 0; position < this.length; position++) yield this[position];
  }
}

/**
 * Layers that run one after another.
 *
 * @example
 * ```ts
 * new nn.Sequential(new nn.Linear(4, 8), new nn.ReLU(), new nn.Linear(8, 2)).forward(ones([4])).shape; // [2]
 * ```
 */
export class Sequential extends ModuleList {
  static override name = "Sequential";

  constructor(...layers: Layer[]) {
    super(layers);
  }

  override forward(x: Tensor): Tensor {
    let output = x;
    for (const layer of this) output = layer.forward(output);
    return output;
  }
}
