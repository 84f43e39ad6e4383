// Tensors as text, aligned and elided like NumPy's arrays.
import { isInteger } from "./dtype.js";
import { scoped } from "./scope.js";
import type { Tensor } from "./tensor.js";

const MOST_SHOWN_WHOLE = 1000;
const EDGE_ITEMS = 3;
const LINE_WIDTH = 80;
const DECIMALS = 4;
const GAP = "...";

type Value = number | bigint;
type Shown = Value | typeof GAP | Shown[];

/** The elements to show. Only these are read, however large the tensor is. */
function pick(tensor: Tensor, elides: boolean): Shown {
  if (tensor.rank === 0) return tensor.data()[0];
  const itemsOf = (part: Tensor): Shown[] =>
    part.rank === 1 ? [...part.data()] : part.unbind().map((row) => pick(row, elides));
  if (!elides || tensor.shape[0] <= 2 * EDGE_ITEMS) return itemsOf(tensor);
  return [...itemsOf(tensor.slice([0, EDGE_ITEMS])), GAP, ...itemsOf(tensor.slice([-EDGE_ITEMS, null]))];
}

function floatFormatter(values: number[]): (value: number) => string {
  const sizes = values.filter((value) => Number.isFinite(value) && value !== 0).map(Math.abs);
  const isScientific = sizes.some((size) => size >= 1e8 || size < 1e-4);
  const write = (value: number, decimals: number) =>
    isScientific ? value.toExponential(decimals) : value.toFixed(decimals);
  let decimals = 0;
  while (sizes.some((size) => +write(size, decimals) !== +write(size, DECIMALS))) decimals++;
  return (value) => {
    if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
    return write(value, decimals) + (decimals === 0 && !isScientific ? "." : "");
  };
}

function layOut(shown: Shown, write: (value: Value) => string, rank: number, column: number): string {
  if (!Array.isArray(shown)) return shown === GAP ? GAP : write(shown);
  const items = shown.map((item) => layOut(item, write, rank - 1, column + 1));
  const indent = " ".repeat(column + 1);
  if (rank > 1) return `[${items.join(`,${"\n".repeat(rank - 1)}${indent}`)}]`;
  const perLine = Math.max(1, Math.floor((LINE_WIDTH - column) / (items[0].length + 2)));
  const separator = (index: number) => (index === 0 ? "" : index % perLine === 0 ? `,\n${indent}` : ", ");
  return `[${items.map((item, index) => separator(index) + item).join("")}]`;
}

export function print(tensor: Tensor): string {
  if (tensor.isDisposed) return "tensor(disposed)";
  const { dtype, shape, size, rank } = tensor;
  const facts = `shape=[${shape.join(", ")}], dtype=${dtype})`;
  if (size === 0) return `tensor([], ${facts}`;
  const shown = scoped("toString", () =>
    pick(dtype[0] === "q" ? tensor.cast("float32") : tensor, size > MOST_SHOWN_WHOLE),
  );
  const values = ([shown] as unknown[]).flat(rank).filter((value) => value !== GAP) as number[];
  const format: (value: number) => string =
    dtype === "bool" ? (value) => String(value !== 0) : isInteger(dtype) ? String : floatFormatter(values);
  const width = values.reduce((widest, value) => Math.max(widest, format(value).length), 0);
  return `tensor(${layOut(shown, (value) => format(value as number).padStart(width), rank, "tensor(".length)}, ${facts}`;
}
