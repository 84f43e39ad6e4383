// Turns what a program logs into plain data for the page.
import { Tensor } from "smolder-tensor";
import { snapshotOf, type TensorSnapshot } from "../../lib/snapshot.js";

const MOST_ENTRIES = 16;
const MOST_CHARACTERS = 5000;

export type Output = string | TensorSnapshot;

function textOf(value: unknown): string {
  if (typeof value !== "object" || value === null || value instanceof Tensor || value instanceof Error) {
    return String(value);
  }
  const readable = (_: string, part: unknown) => {
    if (part instanceof Tensor) return `${part.dtype} [${part.shape}]`;
    if (ArrayBuffer.isView(part)) return Array.from((part as Uint8Array).slice?.(0, MOST_CHARACTERS) ?? []);
    if (part instanceof Map || part instanceof Set) return [...part];
    return typeof part === "bigint" || (typeof part === "number" && !Number.isFinite(part)) ? String(part) : part;
  };
  try {
    return JSON.stringify(value, readable, 1).replace(/\n */g, " ").replace(/\[ /g, "[").replace(/ \]/g, "]");
  } catch {
    return "[an object that holds itself]";
  }
}

/** The arguments of one `console.log`. Tensors stand alone, also those directly inside an object or an array. */
export function outputsOf(values: unknown[]): Output[] {
  const parts = values.flatMap((value): unknown[] => {
    const isContainer = Array.isArray(value) || value?.constructor === Object;
    const entries = isContainer ? Object.entries(value as object) : [];
    const holdsTensors = entries.length <= MOST_ENTRIES && entries.some(([, part]) => part instanceof Tensor);
    return holdsTensors ? entries.flatMap(([name, part]) => [`${name}:`, part]) : [value];
  });
  const outputs: Output[] = [];
  for (const part of parts) {
    if (part instanceof Tensor && part.size > 0) outputs.push(snapshotOf(part));
    else if (typeof outputs.at(-1) === "string") outputs.push(`${outputs.pop()} ${textOf(part)}`);
    else outputs.push(textOf(part));
  }
  return outputs.map((output) =>
    typeof output === "string" && output.length > MOST_CHARACTERS ? `${output.slice(0, MOST_CHARACTERS)}…` : output,
  );
}
