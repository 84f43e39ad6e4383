// Where a model's tensors and modules are, and which of the tensors are parameters.
import { foreignKind, isPlainObject } from "../core/arguments.js";
import { ArgumentError } from "../core/errors.js";
import { isFloat, isTensor, type Tensor } from "../core/tensor.js";
import { costOf, forEachChild, isContainer, isMap, isSet } from "../core/tree.js";
import { moduleCount, placed, type Registry, registryOf, storedAt, storedByLoss, trainedKeys } from "./registry.js";

/** One spot that holds a tensor. Tied weights are one tensor in several places. */
export interface Place {
  /** Its key in the state dict. */
  name: string;
  tensor: Tensor;
  holder: object;
  key: unknown;
  /** Of the nearest module, if any, and the path from there. */
  registry: Registry | undefined;
  path: string;
  /** Between that module and the tensor is an instance of a class that is not a module, such as a cache. */
  isInInstance: boolean;
}

/** The places of one tensor. */
export type Tie = Place[];

/** Names what a module has in this field, a map or a plain object, by the keys alone. It holds only parameters. */
export function flatten(module: object, field: string): void {
  const registry = registryOf(module) as Registry;
  registry.flatField = field;
  registry.containers.delete(field); // So the end of a `forward` need not search it.
}

export const join = (prefix: string, key: string): string => (prefix && key ? `${prefix}.${key}` : prefix || key);

const isCollection = (value: object): boolean =>
  Array.isArray(value) || isPlainObject(value) || isMap(value) || isSet(value);

/** Large containers in which a traversal found nothing, with what would show that this may have changed. */
const plainData = new WeakMap<object, string>();
const LARGE_COST = 512;
const stampOf = (container: object): string => `${moduleCount} ${costOf(container)}`;

/** Deeper than any model, and far from the stack's limit, which a linked list of plain data could reach. */
const MOST_DEPTH = 200;

/**
 * The tensors and modules in a container, at any depth. One that `isRoutine`, as at each step of an optimizer,
 * passes over large plain data that it has seen before.
 */
export function traverse(root: object, isRoutine = false): { places: Place[]; modules: Map<object, string> } {
  const places: Place[] = [];
  const modules = new Map<object, string>();
  const ancestors = new Set<object>();
  const empty = new Set<object>();
  let finds = 0;

  /** Gives the cost of the part that is not remembered as plain data. */
  const visit = (
    value: object,
    name: string,
    outer: Registry | undefined,
    outerPath: string,
    wasInInstance: boolean,
  ) => {
    if (ancestors.has(value) || empty.has(value) || ancestors.size > MOST_DEPTH) return 0;
    if (isRoutine && plainData.has(value) && plainData.get(value) === stampOf(value)) return 0;
    const own = registryOf(value);
    const foreign = !own && foreignKind(value);
    if (foreign) throw new ArgumentError(`${name || "the model"} is ${foreign}`);
    if (own && !modules.has(value)) modules.set(value, name);
    const holder = own?.fields ?? value;
    const registry = own ?? outer;
    const isInInstance = !own && outer !== undefined && (wasInInstance || !isCollection(value));
    const findsBefore = own ? finds++ : finds;
    let position = 0;
    let cost = 0;
    ancestors.add(value);
    const visitChild = (child: unknown, key: unknown, isHidden?: boolean) => {
      if (isHidden || !(isTensor(child) || isContainer(child))) return;
      const label =
        own?.flatField === key ? "" : typeof key === "string" ? key : String(Object(key) === key ? position : key);
      position++;
      const path = own ? label : join(outerPath, label);
      if (isContainer(child)) cost += visit(child, join(name, label), registry, path, isInInstance);
      if (!isTensor(child)) return;
      const place = { name: join(name, label), tensor: child, holder, key, registry, path, isInInstance };
      finds++;
      if (!own) placed.add(child);
      // A cache may well have been freed.
      if (!child.isDisposed || !(isInInstance || isState(place))) places.push(place);
    };
    if (own) for (const key of Object.keys(holder)) visitChild(own.fields[key], key);
    const ownCost = own ? 0 : forEachChild(holder, visitChild);
    ancestors.delete(value);
    cost += ownCost;
    if (finds > findsBefore) return 0;
    empty.add(value);
    if (cost < LARGE_COST) return cost;
    plainData.set(value, stampOf(value));
    return 0;
  };
  visit(root, "", undefined, "", false);
  return { places, modules };
}

/** Refuses names that two tensors share, such as those of the keys `"a.b"` and `a: { b }`. */
export function requireDistinctNames(places: Place[]): Place[] {
  const named = new Map<string, Tensor>();
  for (const { name, tensor } of places) {
    if ((named.get(name) ?? tensor) !== tensor)
      throw new ArgumentError(`two tensors have the name ${name}; rename one`);
    named.set(name, tensor);
  }
  return places;
}

/** Groups places by their tensor. State is never tied: it only happens to have another place's tensor for now. */
export function tied(places: Place[]): Tie[] {
  const ties = new Map<unknown, Tie>();
  for (const place of requireDistinctNames(places)) {
    const key = isState(place) ? place : place.tensor;
    if (!ties.get(key)?.push(place)) ties.set(key, [place]);
  }
  return [...ties.values()];
}

export const tiesOf = (root: object, isRoutine = false): Tie[] => tied(traverse(root, isRoutine).places);

export const isField = ({ holder, registry }: Place): boolean => holder === registry?.fields;
export const isBuffer = ({ registry, path }: Place): boolean => registry?.buffers.has(path) === true;
export const isFrozen = ({ registry, path }: Place): boolean => registry?.frozen.has(path) === true;
export const isRegistered = ({ registry, path, holder, key }: Place): boolean =>
  (registry ? registry.parameters.has(path) : trainedKeys.get(holder)?.has(key)) === true;

/** Makes it a parameter, whoever assigns to it later. */
export function register({ registry, path, holder, key }: Place): void {
  if (registry) registry.parameters.add(path);
  else trainedKeys.set(holder, (trainedKeys.get(holder) ?? new Set()).add(key));
}

/** A `forward` or a loss put it there, after its module was built: a cache, or a recurrent state. */
export function isState(place: Place): boolean {
  const { tensor, registry, path } = place;
  if (isRegistered(place)) return false;
  if (!registry) return storedByLoss.has(tensor);
  return isField(place) ? registry.assigned.has(path) : registry.serial < (storedAt.get(tensor) ?? 0);
}

/** Nothing tells whether a tensor of an instance is a parameter or a constant, nor whether the module owns it. */
export const isUndecided = (place: Place): boolean => place.isInInstance && !isRegistered(place);

export const isSaved = (place: Place): boolean =>
  place.registry?.buffers.get(place.path) !== false && !(isUndecided(place) && isState(place));

/** Nothing says that it must not be trained. */
export const mayBeTrained = (tie: Tie): boolean =>
  isFloat(tie[0].tensor) && !tie.some((place) => isBuffer(place) || isFrozen(place) || isState(place));

export const isTrainable = (tie: Tie): boolean => mayBeTrained(tie) && !tie.every(isUndecided);
