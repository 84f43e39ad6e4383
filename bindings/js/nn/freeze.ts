import { demand, isRegExp } from "./settings.js";
import { listed } from "./state.js";
import { survey } from "./tree.js";

/** Freezes or unfreezes the tensors under these names or matched by these patterns, or with none, all. */
export function setFrozen(module: object, patterns: (string | RegExp)[], isFrozen: boolean): void {
  const caller = isFrozen ? "freeze" : "unfreeze";
  const { places } = survey(module);
  const kind = `one of ${listed(places.map(({ name }) => name))}, the start of one, or a RegExp that matches one`;
  const matched = patterns.flatMap((pattern) => {
    const found = places.filter(({ name }) =>
      isRegExp(pattern) ? name.search(pattern) >= 0 : `${name}.`.startsWith(`${String(pattern)}.`),
    );
    demand(caller, found.length > 0, "each name", kind, isRegExp(pattern) ? String(pattern) : pattern);
    return found;
  });
  for (const { name, ledger, path } of patterns.length > 0 ? matched : places) {
    if (isFrozen) ledger?.frozen.add(path);
    else ledger?.frozen.delete(path);
    if (!isFrozen && patterns.includes(name)) ledger?.chosen.add(path);
  }
}
