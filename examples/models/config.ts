// A model's settings. One that would change the answer is either followed or refused by name.
import type { Tensor } from "smolder-tensor";

export type Activation = (x: Tensor) => Tensor;

const tanhGelu: Activation = (x) => x.gelu({ approximate: "tanh" });

/** By their names in transformers. */
const ACTIVATIONS: Record<string, Activation> = {
  gelu: (x) => x.gelu(),
  gelu_fast: tanhGelu,
  gelu_new: tanhGelu,
  gelu_pytorch_tanh: tanhGelu,
  relu: (x) => x.relu(),
  relu2: (x) => x.relu().square(),
  silu: (x) => x.silu(),
  swish: (x) => x.silu(),
};

export class Config {
  /** `source` names the file in messages. */
  constructor(
    private readonly source: string,
    private readonly fields: Record<string, unknown>,
  ) {}

  /** Undefined if it is absent or null. */
  get(name: string): unknown {
    return this.fields[name] ?? undefined;
  }

  /** Some settings are off if they are null, and have a default only if they are absent. */
  isNull(name: string): boolean {
    return this.fields[name] === null;
  }

  refuse(name: string, wanted: string): never {
    const value = JSON.stringify(this.get(name))?.slice(0, 100) ?? "missing";
    throw new Error(`${this.source}: ${name} is ${value}, and this example ${wanted}`);
  }

  /** A number above 0. */
  number(name: string, fallback?: number): number {
    const value = this.get(name) ?? fallback;
    return typeof value === "number" && value > 0 ? value : this.refuse(name, "needs a number above 0");
  }

  /** One of `choices`; `fallback` if it is absent. */
  choice<Choice>(name: string, choices: readonly Choice[], fallback?: Choice): Choice {
    const value = (this.get(name) ?? fallback) as Choice;
    return choices.includes(value)
      ? value
      : this.refuse(name, `runs only ${choices.map((choice) => JSON.stringify(choice)).join(", ")}`);
  }

  flag(name: string, fallback = false): boolean {
    return this.choice(name, [false, true], fallback);
  }

  /** Settings that the example does not follow. Each must be absent, or have this value, with which it does nothing. */
  requireNeutral(neutral: Record<string, unknown>): void {
    for (const [name, value] of Object.entries(neutral)) {
      if ((this.get(name) ?? value) !== value) this.refuse(name, "does not run such a model");
    }
  }

  section(name: string): Config {
    return new Config(`${this.source}, ${name}`, (this.get(name) ?? {}) as Record<string, unknown>);
  }

  activation(fallback: string): Activation {
    return ACTIVATIONS[this.choice("hidden_act", Object.keys(ACTIVATIONS), fallback)];
  }
}
