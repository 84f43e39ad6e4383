// Finds the tensors that an optimizer trains, and refuses a loss that would leave some of them out unnoticed.
import { ArgumentError } from "../core/errors.js";
import { isTensor, slotOf } from "../core/tensor.js";
import { childAt } from "../core/tree.js";
import { registryOf } from "../nn/registry.js";
import { origins, snapshotOwners } from "../nn/snapshots.js";
import { isTrainable, type Place, type Tie, tied, tiesOf, traverse } from "../nn/tree.js";
import type { ForwardCall } from "../nn/watch.js";

/** The modules that some optimizer has been given. */
const optimized = new WeakSet<object>();

/** What an optimizer was given, and what that has in it. */
export interface Contents {
  root: object;
  ties: Tie[];
  modules: Map<object, string>;
}

export function contentsOf(root: object): Contents {
  const { places, modules } = traverse(root, true);
  for (const module of modules.keys()) optimized.add(module);
  return { root, ties: tiesToTrain(places), modules };
}

/** A result of `parameters()` stands for those parameters of its module that it still has. */
function tiesToTrain(places: Place[]): Tie[] {
  if (!places.some(({ holder }) => snapshotOwners.has(holder))) return tied(places);
  const tiesByOwner = new Map<object, Map<string, Tie>>();
  const resolved = (place: Place): Place[] => {
    const owner = snapshotOwners.get(place.holder);
    const origin = origins.get(place.tensor);
    if (!owner || !origin) return [place];
    const ties = tiesByOwner.get(owner) ?? new Map(tiesOf(owner, true).map((tie) => [tie[0].name, tie]));
    tiesByOwner.set(owner, ties);
    const tie = ties.get(origin.name);
    return tie && tie[0].holder === origin.holder ? tie.map((found) => ({ ...found, name: place.name })) : [place];
  };
  return tied(places.flatMap(resolved));
}

const isUsedSince = (tensor: unknown, call: number): boolean => isTensor(tensor) && slotOf(tensor).lastCall > call;

/**
 * Those of `ties` whose values the loss got by another way than from their places, where the stand-ins are. Ask
 * when the loss has just run; `firstCall` is the last public call before it.
 */
export const bypassed = (ties: Tie[], firstCall: number): Tie[] =>
  ties.filter(([{ tensor }]) => {
    const origin = origins.get(tensor);
    return isUsedSince(tensor, firstCall) || (origin && isUsedSince(childAt(origin.holder, origin.key), firstCall));
  });

/** A copy of a module's tensor that nothing has read, not even `grad`. So its gradient is that of the module's. */
export function isIdleCopy([{ tensor }]: Tie): boolean {
  const origin = origins.get(tensor);
  return origin !== undefined && !isUsedSince(tensor, origin.call);
}

export function refuseBypassed(caller: string, [{ name }]: Tie): never {
  throw new ArgumentError(
    `${caller}: ${name} would not be trained: the optimizer has a copy of it, and the loss reads it from elsewhere; ` +
      "give the optimizer the modules themselves, as in [body, head], and read tensors from it inside the loss",
  );
}

export function refuseUndecided(caller: string, [{ name, holder }]: Tie): never {
  throw new ArgumentError(
    `${caller}: the loss uses ${name}, which is in a ${holder.constructor.name} that is not an nn.Module; ` +
      `extend nn.Module or call unfreeze("${name}") to train it, or freeze it to keep it constant`,
  );
}

/**
 * Refuses a layer that one of `modules` has built and has called, but that no public field leads to. One that is
 * older than its caller was handed to it, as a teacher is, and one from `firstSerial` on was made for this run.
 */
export function refuseHidden(
  caller: string,
  modules: Map<object, string>,
  callers: Map<object, ForwardCall>,
  firstSerial: number,
): void {
  for (const [layer, { module, args }] of callers) {
    if (modules.has(layer) || !modules.has(module) || optimized.has(layer)) continue;
    const [serial, callerSerial] = [layer, module].map((each) => (each && registryOf(each)?.serial) ?? 0);
    if (serial <= callerSerial || serial >= firstSerial || traverse(args, true).modules.has(layer)) continue;
    if (!tiesOf(layer).some(isTrainable)) continue;
    throw new ArgumentError(
      `${caller}: ${module.constructor.name} calls a ${layer.constructor.name} that would be neither trained nor saved, ` +
        "since it is in a closure or a #private field; put it in a public field, or freeze() it",
    );
  }
}
