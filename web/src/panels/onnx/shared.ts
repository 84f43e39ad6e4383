// What the page and the two libraries' workers pass between them.
import type { TypedArray } from "smolder-tensor";

/** How long each library is timed. */
export const BUDGET_MS = 400;

export interface Source {
  /** A file is a new object each time that it reaches a worker, so this tells whether it is the same. */
  id: number;
  file: File;
  /** External data. */
  others: File[];
}

/** A tensor that belongs to neither library. */
export interface Plain {
  name: string;
  dtype: string;
  shape: readonly number[];
  data: TypedArray;
}

/** Infinite where the shapes differ, or only one of two values is finite. `largest` is a magnitude to judge it by. */
export function differenceOf(ours: Plain[], theirs: Record<string, Pick<Plain, "shape" | "data"> | undefined>) {
  const found = { difference: 0, name: ours[0]?.name, largest: 0 };
  for (const { name, shape, data } of ours) {
    const other = theirs[name];
    if (!other || `${shape}` !== `${other.shape}`) return { difference: Number.POSITIVE_INFINITY, name, largest: 0 };
    let [difference, largest] = [0, 0];
    for (let i = 0; i < data.length; i++) {
      const [a, b] = [Number(data[i]), Number(other.data[i])];
      const gap = Object.is(a, b) ? 0 : Math.abs(a - b);
      difference = Math.max(difference, Number.isNaN(gap) ? Number.POSITIVE_INFINITY : gap);
      if (Number.isFinite(b)) largest = Math.max(largest, Math.abs(b));
    }
    if (difference >= found.difference) Object.assign(found, { difference, name, largest });
  }
  return found;
}
