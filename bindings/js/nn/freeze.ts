import { isRegExp, requireThat } from "./settings.js";
import { listed } from "./state.js";
import { traverse } from "./tree.js";

/** Freezes or unfreezes the tensors under these names or matched by these patterns, or with none, all. */
export function setFrozen(module: object, patterns: (string | RegExp)[], isFrozen: boolean): void {
  const caller = isFrozen ? "freeze" : "unfreeze";
  const { places } = traverse(module);
  const kind = `one of ${listed(places.map(({ name }) => name))}, the start of one, or a RegExp that matches one`;
  const matched = patterns.flatMap((pattern) => {
    const found = places.filter(({ name }) =>
      isRegExp(pattern) ? name.search(pattern) >= 0 : `${name}.`.startsWith(`${String(pattern)}.`),
    );
    requireThat(caller, found.length > 0, "each name", kind, isRegExp(pattern) ? String(pattern) : pattern);
    return found;
  });
  for (const { name, registry, path } of patterns.length > 0 ? matched : places) {
    if (isFrozen) registry?.frozen.add(path);
    else registry?.frozen.delete(path);
    if (!isFrozen && patterns.includes(name)) registry?.parameters.add(path);
  }
}
