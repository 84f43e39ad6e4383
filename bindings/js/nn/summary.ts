// A module as text: its tree, its tensors' shapes, and their sizes.
import { isTrainable, type Place, tied, traverse } from "./tree.js";

const counted = (count: number): string => count.toLocaleString("en-US");

function sized(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 3);
  return power === 0 ? `${bytes} B` : `${(bytes / 1000 ** power).toFixed(1)} ${" KMG"[power]}B`;
}

export function summaryOf(root: object): string {
  const { places, modules } = traverse(root);
  const ties = tied(places.filter(({ tensor }) => !tensor.isDisposed));
  const described = ({ path, tensor }: Place) =>
    `${path} ${tensor.isDisposed ? "disposed" : `${tensor.dtype}[${tensor.shape.join(", ")}]`}`;
  const open: string[] = [];
  const lines = [...modules].map(([module, name]) => {
    while (open.length > 1 && !name.startsWith(`${open.at(-1)}.`)) open.pop();
    const parent = open.at(-1);
    const label =
      parent === undefined ? "" : `${"  ".repeat(open.length)}${name.slice(parent ? parent.length + 1 : 0)}: `;
    open.push(name);
    const own = places.filter((place) => place.name === (name ? `${name}.${place.path}` : place.path));
    return `${label}${module.constructor.name}${own.length > 0 ? ` (${own.map(described).join(", ")})` : ""}`;
  });
  const total = (chosen: Place[][], key: "size" | "nbytes") =>
    chosen.reduce((sum, [{ tensor }]) => sum + tensor[key], 0);
  const trainable = counted(total(ties.filter(isTrainable), "size"));
  lines.push(`${counted(total(ties, "size"))} values, ${trainable} trainable, ${sized(total(ties, "nbytes"))}`);
  return lines.join("\n");
}
