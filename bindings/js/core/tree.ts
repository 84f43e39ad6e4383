// Tensors inside arrays and plain objects.
import { expected, isPlainObject } from "./arguments.js";
import { isTensor, type Tensor } from "./tensor.js";

/** A tensor, or arrays and plain objects of them. */
export type TensorTree = Tensor | readonly TensorTree[] | { readonly [key: string]: TensorTree };

/** The tensors anywhere in a value. It may hold other things, and cycles. */
export function tensorsIn(value: unknown): Tensor[] {
  if (isTensor(value)) return [value];
  if (typeof value !== "object") return [];
  const found = new Set<unknown>([value]);
  for (const item of found) {
    const isCollection = Array.isArray(item) || item instanceof Map || item instanceof Set;
    for (const child of isCollection ? item.values() : isPlainObject(item) ? Object.values(item) : []) {
      if (typeof child === "object") found.add(child);
    }
  }
  return [...found].filter(isTensor);
}

const MOST_DEPTH = 100;

/** A tree of the same form, with each tensor changed. */
export function mapTree<Tree>(tree: Tree, name: string, change: (tensor: Tensor) => Tensor, depth = 0): Tree {
  if (isTensor(tree)) return change(tree) as Tree;
  if (depth > MOST_DEPTH) expected(name, `nested at most ${MOST_DEPTH} deep, with no cycle`, tree);
  const below = (child: unknown) => mapTree(child, name, change, depth + 1);
  if (Array.isArray(tree)) return Array.from(tree, below) as Tree;
  if (!isPlainObject(tree)) expected(name, "a tensor, or arrays and plain objects of tensors", tree);
  return Object.fromEntries(Object.entries(tree).map(([key, child]) => [key, below(child)])) as Tree;
}
