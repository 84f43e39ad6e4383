// Tensors inside other values. Scopes, gradients and modules share one rule: any object is a container, and its
// children are an array's items, a map's or set's entries, and its own data properties. No getter is ever run.
import { expected, isPlainObject, markOf } from "./arguments.js";
import { isTensor, type Tensor } from "./tensor.js";

/** A tensor, or arrays, maps and objects of them. */
export type TensorTree =
  Tensor | readonly TensorTree[] | ReadonlyMap<unknown, TensorTree> | { readonly [key: string]: TensorTree };

/** Where a module lists its fields that are containers. Its own tensors outlive every scope, so searches skip them. */
export const CONTAINERS = Symbol("containers");

const containersOf = (value: object) => markOf(value, CONTAINERS) as Map<unknown, object> | undefined;

const isLeafModule = (value: object): boolean => containersOf(value)?.size === 0;

/** Unlike `instanceof`, a tag also tells the maps of another realm, and of a framework's proxy. */
const tagOf = (value: object): unknown => markOf(value, Symbol.toStringTag);

export const isMap = (value: object): value is Map<unknown, unknown> => tagOf(value) === "Map" && "forEach" in value;
export const isSet = (value: object): value is Set<unknown> => tagOf(value) === "Set" && "forEach" in value;

export const isContainer = (value: unknown): value is object =>
  (typeof value === "function" || (typeof value === "object" && value !== null)) &&
  !isTensor(value) &&
  !ArrayBuffer.isView(value);

/** The tags of objects that hold values but do not list them. */
const OPAQUE = /^Weak|^Promise$|Iterator|Generator$/;

/** Past this length, listing an array's keys to find properties beside its items would cost more than the items. */
const LONG_ARRAY = 16;

/** What an array's item and a map's entry cost to look at, where a property costs 1, or some 200 ns. */
const ITEM_COST = 1 / 16;
const ENTRY_COST = 1 / 8;

/** Counting an object's keys costs as much as visiting them, so the count of a large one is remembered. */
const keyCounts = new WeakMap<object, number>();
const MANY_KEYS = 64;

/** What `forEachChild` will cost, as far as that is known in advance. */
export function costOf(container: object): number {
  if (Array.isArray(container)) return 1 + container.length * ITEM_COST;
  return isMap(container) || isSet(container) ? 1 + container.size * ENTRY_COST : (keyCounts.get(container) ?? 1);
}

/**
 * Visits the children that are objects. One that no name leads to, such as a map's key or a property that is
 * not enumerable, `isHidden`. Calls `onOpaque` if the container may hold more than it shows. Gives the cost.
 */
export function forEachChild(
  container: object,
  visit: (child: object, key: unknown, isHidden: boolean) => void,
  onOpaque?: () => void,
): number {
  const offer = (child: unknown, key: unknown, isHidden: boolean) => {
    if ((typeof child === "object" && child !== null) || typeof child === "function") visit(child, key, isHidden);
  };
  if (Array.isArray(container)) {
    container.forEach((item, index) => void offer(item, index, false));
    if (container.length <= LONG_ARRAY) {
      const keys = Object.keys(container);
      for (let key = keys.pop(); key && Number.isNaN(+key); key = keys.pop())
        offer(Reflect.get(container, key), key, false);
    }
    return costOf(container);
  }
  if (isMap(container)) {
    container.forEach((value, key) => {
      offer(value, key, false);
      offer(key, key, true);
    });
  } else if (isSet(container)) {
    let position = 0;
    container.forEach((member) => void offer(member, position++, false));
  } else if (OPAQUE.test(String(tagOf(container)))) onOpaque?.();
  // A function's other properties are the language's own.
  const keys = typeof container === "function" ? Object.keys(container) : Reflect.ownKeys(container);
  if (keys.length > MANY_KEYS) keyCounts.set(container, keys.length);
  for (const key of keys) {
    const property = Reflect.getOwnPropertyDescriptor(container, key);
    if (property?.get && property.enumerable) onOpaque?.();
    offer(property?.value, key, !property?.enumerable || typeof key === "symbol");
  }
  return Math.max(costOf(container), keys.length);
}

/** The child at a key that `forEachChild` gave. */
export function childAt(container: object, key: unknown): unknown {
  if (isMap(container) && container.has(key)) return container.get(key);
  return isSet(container) && typeof key === "number" ? [...container][key] : Reflect.get(container, key as string);
}

/** Puts another child at such a key. Gives false if the container is frozen. */
export function setChild(container: object, key: unknown, child: unknown): boolean {
  if (isMap(container) && container.has(key)) container.set(key, child);
  else if (isSet(container) && typeof key === "number") {
    const members = [...container].with(key, child);
    container.clear();
    for (const member of members) container.add(member);
  } else return Reflect.set(container, key as string, child);
  return true;
}

/** A program may set properties of its own on a tensor, beside `contents`. */
export const hasAttachments = (tensor: Tensor): boolean => Object.keys(tensor).length > 1;

/**
 * Shows `found` the tensors that can be reached from a value, which may have cycles. It passes over containers
 * that cost more than is left of `budget`; modules cost nothing. Gives whether it is sure to have shown all.
 */
export function findTensors(value: unknown, found: (tensor: Tensor) => void, budget = Infinity): boolean {
  if (isTensor(value) && !hasAttachments(value)) {
    found(value);
    return true;
  }
  if (!isTensor(value) && (!isContainer(value) || isLeafModule(value))) return true;
  let isComplete = true;
  let left = budget;
  const containers = new Set<object>([value]);
  const giveUp = () => {
    isComplete = false;
  };
  const visit = (child: object) => {
    if (isTensor(child) && !hasAttachments(child)) found(child);
    else if (ArrayBuffer.isView(child)) return;
    else if (containers.size <= budget || CONTAINERS in child) containers.add(child);
    else giveUp();
  };
  for (const container of containers) {
    const fields = containersOf(container);
    if (fields) {
      for (const field of fields.values()) if (!isLeafModule(field)) containers.add(field);
    } else if (isTensor(container)) {
      found(container);
      const { contents: _, ...attachments } = container;
      visit(attachments);
    } else if (costOf(container) <= left) left -= forEachChild(container, visit, giveUp);
    else giveUp();
  }
  return isComplete;
}

/** The distinct tensors anywhere in a value, but for modules' own. */
export function tensorsIn(value: unknown): Tensor[] {
  if (isTensor(value)) return [value];
  const tensors = new Set<Tensor>();
  findTensors(value, (tensor) => tensors.add(tensor));
  return [...tensors];
}

const MOST_DEPTH = 100;

/** A copy of the same form, with each leaf changed. Objects that cannot be copied, such as modules, are leaves. */
export function mapLeaves<Tree>(tree: Tree, name: string, change: (leaf: unknown) => unknown, depth = 0): Tree {
  if (typeof tree !== "object" || !isContainer(tree)) return change(tree) as Tree;
  if (depth > MOST_DEPTH) expected(name, `nested at most ${MOST_DEPTH} deep, with no cycle`, tree);
  const below = (child: unknown) => mapLeaves(child, name, change, depth + 1);
  if (Array.isArray(tree)) return Array.from(tree, below) as Tree;
  if (isMap(tree)) return new Map(Array.from(tree, ([key, child]) => [key, below(child)])) as Tree;
  if (isSet(tree)) return new Set(Array.from(tree, below)) as Tree;
  const entries = Object.entries(tagOf(tree) === undefined ? tree : {});
  if (entries.length === 0 && !isPlainObject(tree)) return change(tree) as Tree;
  const copy = Object.fromEntries(entries.map(([key, child]) => [key, below(child)]));
  return isPlainObject(tree) ? (copy as Tree) : Object.setPrototypeOf(copy, Object.getPrototypeOf(tree));
}

/** The same for a tree whose leaves must all be tensors. */
export const mapTree = <Tree>(tree: Tree, name: string, change: (tensor: Tensor) => Tensor): Tree =>
  mapLeaves(tree, name, (leaf) =>
    isTensor(leaf) ? change(leaf) : expected(name, "a tensor, or arrays, maps and objects of tensors", leaf),
  );
