import { during } from "../core/entry.js";
import { ArgumentError } from "../core/errors.js";
import { alias, type Shape, type Tensor } from "../core/tensor.js";
import { tensor } from "../functions/from-data.js";
import { listed, requireShape, requireStateDict, type StateDict } from "../nn/state.js";

const CALLER = "loadStateDict";

/** A number, as a state dict holds it. */
export const exact = (value: number): Tensor => tensor(value, { dtype: "float64" });

/** Takes the entries of a saved state one by one, and refuses missing, misshapen and left-over ones. */
export class StateReader {
  readonly #unread: Map<string, unknown>;

  constructor(tensors: StateDict) {
    during(CALLER, () => requireStateDict(tensors));
    this.#unread = new Map(Object.entries(tensors));
  }

  has(name: string): boolean {
    return this.#unread.has(name);
  }

  number(name: string): number {
    return during(CALLER, () => Number(requireShape(name, this.#take(name), []).item()));
  }

  /** A tensor of the reader's own. */
  tensor(name: string, shape: Shape): Tensor {
    return during(CALLER, () => alias(requireShape(name, this.#take(name), shape)));
  }

  finish(): void {
    if (this.#unread.size > 0) this.#refuse(`unexpected keys [${listed([...this.#unread.keys()])}]`);
  }

  #take(name: string): unknown {
    const value = this.#unread.get(name);
    if (!this.#unread.delete(name)) this.#refuse(`missing key ${name}`);
    return value;
  }

  #refuse(problem: string): never {
    throw new ArgumentError(`${CALLER}: ${problem}; the state must come from the same class, options and model`);
  }
}
