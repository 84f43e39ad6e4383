// Turns what a program logs into plain data for the page.
import { scope, Tensor } from "smolder-tensor";
import { heatMap, reachOf } from "../../lib/heat.js";

const TABLE_SIDE = 16;
const MAP_SIDE = 400;
const MOST_CHARACTERS = 5000;

export interface TensorSnapshot {
  shape: readonly number[];
  dtype: string;
  /** All dims but the last are laid out as rows. */
  rows: number;
  columns: number;
  /** The top left corner. A cell's level is from -1 to 1. */
  cells: { text: string; level: number }[][];
  map: ImageData;
  reach: number;
}

export type Output = string | TensorSnapshot;

function cellText(value: number | bigint, dtype: string): string {
  if (dtype === "bool") return String(value === 1);
  if (typeof value === "bigint" || /^u?int/.test(dtype)) return String(value);
  const size = Math.abs(value);
  return size !== 0 && (size < 1e-3 || size >= 1e6) ? value.toExponential(1) : String(Number(value.toFixed(3)));
}

function snapshotOf(x: Tensor): TensorSnapshot {
  const { shape, dtype } = x;
  const matrix = x.reshape([-1, shape.at(-1) ?? 1]);
  const [rows, columns] = matrix.shape;
  const reach = reachOf(matrix.cast("float64"));
  const corner = matrix.slice([0, TABLE_SIDE], [0, TABLE_SIDE]);
  const cells = corner.unbind().map((row) =>
    Array.from<number | bigint>(row.data()).map((value) => ({
      text: cellText(value, dtype),
      level: Math.max(-1, Math.min(1, Number(value) / reach || 0)),
    })),
  );
  const step = Math.ceil(Math.max(rows, columns) / MAP_SIDE);
  const stepOf = (length: number) => (length > TABLE_SIDE * step ? step : Math.ceil(length / MAP_SIDE));
  const sampled = matrix.slice([0, null, stepOf(rows)], [0, null, stepOf(columns)]);
  return { shape, dtype, rows, columns, cells, reach, map: heatMap(sampled.cast("float64"), reach) };
}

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
    const holdsTensors = entries.length <= TABLE_SIDE && entries.some(([, part]) => part instanceof Tensor);
    return holdsTensors ? entries.flatMap(([name, part]) => [`${name}:`, part]) : [value];
  });
  const outputs: Output[] = [];
  for (const part of parts) {
    if (part instanceof Tensor && part.size > 0) outputs.push(scope(() => snapshotOf(part)));
    else if (typeof outputs.at(-1) === "string") outputs.push(`${outputs.pop()} ${textOf(part)}`);
    else outputs.push(textOf(part));
  }
  return outputs.map((output) =>
    typeof output === "string" && output.length > MOST_CHARACTERS ? `${output.slice(0, MOST_CHARACTERS)}…` : output,
  );
}
