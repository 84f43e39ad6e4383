// What the page remembers. A browser may refuse its storage, or have no room in it, and then throws.
import { useState } from "preact/hooks";

type Area = "localStorage" | "sessionStorage";

const PREFIX = "smolder-tensor:";

function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export const recall = <Value>(area: Area, key: string): Value | undefined =>
  attempt(() => JSON.parse(globalThis[area][PREFIX + key]));

/** Tells whether it was stored. Undefined removes the key. */
export function remember(area: Area, key: string, value: unknown): boolean {
  const isStored = attempt(() => {
    if (value === undefined) globalThis[area].removeItem(PREFIX + key);
    else globalThis[area].setItem(PREFIX + key, JSON.stringify(value));
    return true;
  });
  return isStored ?? false;
}

export const keysIn = (area: Area): string[] =>
  (attempt(() => Object.keys(globalThis[area])) ?? []).flatMap((key) =>
    key.startsWith(PREFIX) ? key.slice(PREFIX.length) : [],
  );

/** State that outlasts a reload of the tab. */
export function useKept<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState(() => recall<Value>("sessionStorage", key) ?? initial);
  return [
    value,
    (next) => {
      remember("sessionStorage", key, next);
      setValue(next);
    },
  ];
}
