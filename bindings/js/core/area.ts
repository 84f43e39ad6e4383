// Lists and weak scalars reach the core through an area of doubles: see bindings/embind/bind.h.
import { USUAL_PLACES } from "#boundary";
import { core, numberFrom } from "./wasm.js";
import type { Handle, HandleList, List } from "./wire.js";

let start = 0;
let capacity = 0;
/** Place 0 stands for no list. */
let used = 1;

function resize(places: number): void {
  const isUsual = places <= USUAL_PLACES;
  start = numberFrom(core.resizeArea(isUsual ? 0 : places, used)) / 8;
  capacity = isUsual ? USUAL_PLACES : places;
}

/** Gives the place of a list, which lasts until the outermost call ends. */
export function writeList(items: ArrayLike<number>): List {
  const { length } = items;
  if (used + length + 1 > capacity) resize(2 * (used + length + 1));
  const place = used;
  const heap = core.HEAPF64;
  heap[start + place] = length;
  for (let i = 0; i < length; i++) heap[start + place + 1 + i] = items[i];
  used += length + 1;
  return place;
}

export const handleList = (handles: ArrayLike<Handle>): HandleList => writeList(handles) as number;

export function clearArea(): void {
  used = 1;
  if (capacity > USUAL_PLACES) resize(0);
}
