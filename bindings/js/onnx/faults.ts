// Collects what keeps a model from running, so that one refusal can list every operator that is missing.
import { FormatError } from "../core/errors.js";
import { malformed, quote } from "../io/refusal.js";
import { listed } from "../nn/state.js";
import type { Label } from "./label.js";

export class Faults {
  /** The nodes of each operator that is missing. */
  private readonly missing = new Map<string, string[]>();
  private first: string | undefined;

  addMissing(operator: string, version: number, { name }: Label): void {
    const id = `${operator.slice(0, 200)} (version ${version})`;
    if (!this.missing.has(id)) this.missing.set(id, []);
    this.missing.get(id)?.push(quote(name));
  }

  add(place: Label | string, fault: string): void {
    this.first ??= `${place}: ${fault}`;
  }

  /** Runs `step`, and keeps a FormatError of it for later. */
  attempt(place: Label | string, step: () => void): void {
    try {
      step();
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      this.add(place, error.message);
    }
  }

  refuseIfAny(): void {
    const missing = [...this.missing].map(([operator, nodes]) => `${operator}, in ${listed(nodes)}`);
    if (missing.length > 0) malformed(`the model needs operators that are not supported: ${missing.join("; ")}`);
    if (this.first) malformed(this.first);
  }
}
