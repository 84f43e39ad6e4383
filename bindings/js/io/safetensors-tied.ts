// Tied weights in safetensors, whose tensors may not overlap: the values are stored under the first of their
// names, and one key of the metadata lists the others. docs/files.md states the convention.
import { FIRST_ELEMENT_OFFSET, STRIDES_OFFSET } from "#boundary";
import { alias, handle, slotOf, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";
import { tensorNamed } from "./elements.js";
import type { Load } from "./load.js";
import { checkTensorCount, malformed } from "./refusal.js";
import { describe, isStringRecord, parseDescription } from "./safetensors-header.js";

export const TIED_KEY = "smolder.tied";

/** Equal for views of the same elements. A public call keeps their storage in place. */
function identityOf(tensor: Tensor): string {
  const { dtype, shape, quantization } = tensor;
  const address = core.storageId(handle(tensor));
  const slot = slotOf(tensor);
  const strides = shape.map((_, dim) => slot.word(STRIDES_OFFSET + 4 * dim));
  return JSON.stringify([address, slot.word(FIRST_ELEMENT_OFFSET), strides, shape, dtype, quantization]);
}

/** Each tensor under its first name, and the metadata that lists its other names. */
export function withoutTies(entries: [string, Tensor][]): {
  distinct: [string, Tensor][];
  metadata: Record<string, string>;
} {
  const firstNames = new Map<string, string>();
  const ties = new Map<string, string>();
  const distinct = entries.filter(([name, tensor]) => {
    if (tensor.size === 0) return true;
    const identity = identityOf(tensor);
    const first = firstNames.get(identity);
    if (first === undefined) firstNames.set(identity, name);
    else ties.set(name, first);
    return first === undefined;
  });
  return { distinct, metadata: describe(TIED_KEY, ties) };
}

/** Adds the tied names. Each gets a tensor of its own over the same storage, as in a state dict. */
export function tieAgain(load: Load, description: string | undefined, tensors: Map<string, Tensor>): void {
  const ties = parseDescription(TIED_KEY, description);
  if (!isStringRecord(ties)) malformed(`${TIED_KEY} does not map names to names`);
  checkTensorCount(tensors.size + Object.keys(ties).length);
  for (const [name, first] of Object.entries(ties)) {
    if (tensors.has(name)) malformed(`the tied ${tensorNamed(name)} has the name of another`);
    const stored =
      tensors.get(first) ?? malformed(`${tensorNamed(name)} is tied to ${tensorNamed(first)}, which is missing`);
    tensors.set(
      name,
      load.make(() => alias(stored)),
    );
  }
}
