// Puts other tensors in a model's places, for good or for a while.
import { ArgumentError } from "../core/errors.js";
import { letGo } from "../core/residency.js";
import { slotOf, type Tensor } from "../core/tensor.js";
import { childAt, isMap, isSet, setChild } from "../core/tree.js";
import { placed, storedAt, unread } from "./registry.js";
import { isField, type Place, type Tie } from "./tree.js";

/** Refuses places that cannot be written, before any is. */
export function requireWritable(caller: string, places: Place[]): void {
  for (const { name, holder, key } of places) {
    if (isMap(holder) || isSet(holder) || Reflect.getOwnPropertyDescriptor(holder, key as string)?.writable) continue;
    throw new ArgumentError(`${caller}: ${name} cannot be replaced, since the object that holds it is read-only`);
  }
}

function put(place: Place, tensor: Tensor): void {
  setChild(place.holder, place.key, tensor);
  if (!isField(place)) placed.add(tensor);
}

/** Puts a tensor that nobody else holds in the places of another, and frees that one. */
export function replace(tie: Tie, next: Tensor): void {
  const old = tie[0].tensor;
  next.keep();
  for (const place of tie) {
    put(place, next);
    place.tensor = next;
  }
  const stored = storedAt.get(old);
  if (stored) storedAt.set(next, stored);
  // Only a module's own fields tell who reads them.
  if (tie.every(isField)) unread.set(next, tie.length);
  if (unread.get(old) === tie.length) old.dispose();
  else letGo(slotOf(old));
}

/** Replaces all or, if a place is read-only, none. */
export function replaceAll(caller: string, pairs: (readonly [Tie, Tensor])[]): void {
  for (const [tie] of pairs) requireWritable(caller, tie);
  for (const [tie, next] of pairs) replace(tie, next);
}

/** Runs `body` with stand-ins in these places. A place that it assigns to keeps what it was given. */
export function withStandIns<Result>(caller: string, pairs: (readonly [Tie, Tensor])[], body: () => Result): Result {
  for (const [tie] of pairs) requireWritable(caller, tie);
  const swaps: [Place, Tensor][] = [];
  for (const [tie, standIn] of pairs) for (const place of tie) swaps.push([place, standIn]);
  for (const [place, standIn] of swaps) {
    put(place, standIn);
    // Whoever reads it there may hold it, and only fields tell.
    if (place.registry && !isField(place)) slotOf(standIn).share();
  }
  try {
    return body();
  } finally {
    for (const [{ holder, key, tensor }, standIn] of swaps) {
      const present = childAt(holder, key);
      if (present === standIn) setChild(holder, key, tensor);
      else if (present !== tensor) letGo(slotOf(tensor));
    }
  }
}
