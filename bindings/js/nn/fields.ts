// Where a model's tensors are, and what becomes of those that are replaced.
import { isPlainObject } from "../core/arguments.js";
import { park, spillUnused } from "../core/spill.js";
import { isFloat, isTensor, slotOf, type Tensor } from "../core/tensor.js";

type Holder = Record<string, unknown>;

/** What a module knows about its own tensors, by their paths from it. */
export interface Ledger {
  /** The module's fields, without its proxy. */
  fields: Holder;
  frozen: Set<string>;
  /** Whether each buffer is in the state dict. */
  buffers: Map<string, boolean>;
}

export const LEDGER = Symbol("ledger");

export const ledgerOf = (value: unknown): Ledger | undefined => (value as { [LEDGER]?: Ledger } | null)?.[LEDGER];

/** One spot that holds a tensor. Tied weights are one tensor in several places. */
export interface Place {
  /** Its key in the state dict. */
  name: string;
  tensor: Tensor;
  holder: Holder;
  key: string;
  /** Of the nearest module, if any, and the path from there. */
  ledger: Ledger | undefined;
  path: string;
}

const join = (prefix: string, key: string): string => (prefix ? `${prefix}.${key}` : key);

/** The tensors and modules in a module, an array or a plain object, at any depth. */
export function survey(root: object): { places: Place[]; modules: Map<object, string> } {
  const places: Place[] = [];
  const modules = new Map<object, string>();
  const ancestors = new Set<object>();
  const visit = (value: object, name: string, outer: Ledger | undefined, outerPath: string) => {
    const own = ledgerOf(value);
    if (ancestors.has(value) || !(own || Array.isArray(value) || isPlainObject(value))) return;
    if (own && !modules.has(value)) modules.set(value, name);
    const holder = own?.fields ?? (value as Holder);
    const ledger = own ?? outer;
    ancestors.add(value);
    for (const key of Object.keys(holder)) {
      const child = holder[key];
      if (typeof child !== "object" || child === null) continue;
      const path = own ? key : join(outerPath, key);
      if (isTensor(child)) places.push({ name: join(name, key), tensor: child, holder, key, ledger, path });
      else visit(child, join(name, key), ledger, path);
    }
    ancestors.delete(value);
  };
  visit(root, "", undefined, "");
  return { places, modules };
}

/** The places of each distinct tensor. */
export function tiesOf(root: object): Place[][] {
  const ties = new Map<Tensor, Place[]>();
  for (const place of survey(root).places) ties.set(place.tensor, [...(ties.get(place.tensor) ?? []), place]);
  return [...ties.values()];
}

export const isBuffer = ({ ledger, path }: Place): boolean => ledger?.buffers.has(path) === true;
export const isSaved = ({ ledger, path }: Place): boolean => ledger?.buffers.get(path) !== false;

export const isTrainable = (tie: Place[]): boolean =>
  isFloat(tie[0].tensor) && !tie.some((place) => isBuffer(place) || place.ledger?.frozen.has(place.path));

/** Tensors that the library put in modules' fields and that no user has seen, with the number of their places. */
export const unseen = new WeakMap<Tensor, number>();

/** The module behind each result of `parameters()`, so that an optimizer that is given one trains the module. */
export const snapshotOwners = new WeakMap<object, object>();

/** Moves a tensor that someone may still hold out of the heap, where the garbage collector is its judge. */
export function letGo(tensor: Tensor): void {
  if (slotOf(tensor).handle === 0) return;
  // Parking takes a little memory. Without it, the tensor just stays where it is.
  try {
    park(slotOf(tensor));
    spillUnused();
  } catch {}
}

/** Puts a tensor that nobody else holds in the places of another, and frees that one. */
export function replace(tie: Place[], next: Tensor): void {
  const old = tie[0].tensor;
  next.keep();
  for (const place of tie) place.holder[place.key] = place.tensor = next;
  // Only a module's own fields tell who reads them.
  if (tie.every(({ holder, ledger }) => holder === ledger?.fields)) unseen.set(next, tie.length);
  if (unseen.get(old) === tie.length) old.dispose();
  else letGo(old);
}

/** Runs `body`, which may put stand-ins in these places by calling `standIn`, and then takes them out again. */
export function withStandIns<Result>(body: (standIn: (tie: Place[], tensor: Tensor) => void) => Result): Result {
  const swaps: [Place, Tensor][] = [];
  try {
    return body((tie, tensor) => {
      for (const place of tie) {
        place.holder[place.key] = tensor;
        swaps.push([place, tensor]);
      }
    });
  } finally {
    for (const [{ holder, key, tensor }, standIn] of swaps) {
      if (holder[key] === standIn) holder[key] = tensor;
      else letGo(tensor);
    }
  }
}
