// State dicts: a module's tensors by name, out of it and back in.
import type { PlainDType } from "../core/dtype.js";
import { during } from "../core/entry.js";
import { ArgumentError } from "../core/errors.js";
import { scoped } from "../core/scope.js";
import { alias, slotOf, type Tensor } from "../core/tensor.js";
import { replaceAll } from "./replace.js";
import { listed, requireShape, requireStateDict, type StateDict } from "./state.js";
import { isBuffer, isSaved, isState, isUndecided, type Place, type Tie, tiesOf } from "./tree.js";

/** The names that `loadStateDict` could not pair up. */
export interface LoadReport {
  missingKeys: string[];
  unexpectedKeys: string[];
}

/** The place that each tensor of a snapshot was copied from, and the public call that did it. */
export const origins = new WeakMap<Tensor, Pick<Place, "name" | "holder" | "key"> & { call: number }>();

/** The module behind each result of `parameters()`, so that an optimizer that is given one trains the module. */
export const snapshotOwners = new WeakMap<object, object>();

export function snapshotOf(caller: string, places: Place[]): StateDict {
  const copy = ({ name, tensor, holder, key }: Place) => {
    const same = during(caller, () => alias(tensor));
    origins.set(same, { name, holder, key, call: slotOf(same).lastCall });
    return [name, same];
  };
  return Object.fromEntries(places.map(copy));
}

/** `given` in the dtype of `own`, or quantized as `own` is. */
function convertedLike(own: Tensor, given: Tensor): Tensor {
  const scheme = own.quantization;
  if (!scheme) return given.cast(own.dtype as PlainDType);
  return given.quantize({ ...scheme, mode: scheme.mode === "symmetric" ? "symmetric" : "affine" });
}

export function load(module: object, tensors: StateDict, isStrict: boolean, assigns: boolean): LoadReport {
  const caller = "loadStateDict";
  during(caller, () => requireStateDict(tensors));
  const unused = new Set(Object.keys(tensors));
  const missingKeys: string[] = [];
  const pairs: [Tie, Tensor][] = [];
  for (const tie of tiesOf(module)) {
    // A cache may be there or not, depending on whether the module that was saved had run.
    const isOptional = (place: Place) => isUndecided(place) || (isState(place) && !isBuffer(place));
    const [found] = tie.filter((place) => (isSaved(place) || isUndecided(place)) && unused.delete(place.name));
    if (!found)
      missingKeys.push(...tie.filter((place) => isSaved(place) && !isOptional(place)).map(({ name }) => name));
    else if (isSaved(found)) {
      const { name, tensor } = found;
      pairs.push([tie, during(caller, () => requireShape(name, tensors[name], tensor.shape))]);
    }
  }
  const unexpectedKeys = [...unused];
  if (isStrict && missingKeys.length + unused.size > 0) {
    throw new ArgumentError(
      `${caller}: missing keys [${listed(missingKeys)}], unexpected keys [${listed(unexpectedKeys)}]; { strict: false } allows that`,
    );
  }
  scoped(caller, () => {
    const take = (own: Tensor, given: Tensor) =>
      during(caller, () => (assigns || given.quantization ? alias(given) : convertedLike(own, given)));
    replaceAll(
      caller,
      pairs.map(([tie, given]) => [tie, take(tie[0].tensor, given)]),
    );
  });
  return { missingKeys, unexpectedKeys };
}
