// Turns a tensor into plain data for the page.
import { scope, type Tensor } from "smolder-tensor";
import { heatMap, reachOf } from "./heat.js";

const TABLE_SIDE = 16;
/** It fits a phone, so the browser never has to drop a row of the map. */
const MAP_SIDE = 256;
/** A thinner tensor is stretched to these widths over heights. */
const [LEAST_ASPECT, MOST_ASPECT] = [1 / 4, 6];

export interface TensorSnapshot {
  shape: readonly number[];
  dtype: string;
  /** All dims but the last are laid out as rows. */
  rows: number;
  columns: number;
  /** The top left corner. A cell's level is from -1 to 1, or NaN. */
  cells: { short: string; exact: string; level: number }[][];
  map: ImageData;
  aspect: number;
  reach: number;
  hasNan: boolean;
}

/** The fewest digits that tell the value from its neighbours. */
function exactText(value: number, dtype: string): string {
  if (dtype === "float64" || Number.isSafeInteger(value) || !Number.isFinite(value)) return String(value);
  let digits = 1;
  while (digits < 9 && Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  return String(Number(value.toPrecision(digits)));
}

function shortText(value: number): string {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e10)) return value.toExponential(2);
  return String(Number(value.toFixed(size < 1e4 ? 3 : 0)));
}

function textsOf(value: number | bigint, dtype: string) {
  if (typeof value === "number" && dtype !== "bool") return { short: shortText(value), exact: exactText(value, dtype) };
  const text = String(dtype === "bool" ? value === 1 : value);
  return { short: text, exact: text };
}

/** Of a tensor that is not empty. */
export const snapshotOf = (x: Tensor): TensorSnapshot =>
  scope(() => {
    const { shape, dtype } = x;
    const matrix = x.reshape([-1, shape.at(-1) ?? 1]);
    const [rows, columns] = matrix.shape;
    const values = matrix.cast(dtype === "float64" ? dtype : "float32");
    const reach = reachOf(values);
    const corner = matrix.slice([0, TABLE_SIDE], [0, TABLE_SIDE]);
    const cells = corner.unbind().map((row) =>
      Array.from<number | bigint>(row.data()).map((value) => ({
        ...textsOf(value, dtype),
        level: Math.max(-1, Math.min(1, Number(value) / (reach || 1))),
      })),
    );
    const aspect = Math.max(LEAST_ASPECT, Math.min(MOST_ASPECT, columns / rows));
    const map = heatMap(values, reach, [
      Math.min(rows, Math.floor(MAP_SIDE / Math.max(1, aspect))),
      Math.min(columns, Math.floor(MAP_SIDE * Math.min(1, aspect))),
    ]);
    return { shape, dtype, rows, columns, cells, map, aspect, reach, hasNan: Boolean(values.isNan().any().item()) };
  });
