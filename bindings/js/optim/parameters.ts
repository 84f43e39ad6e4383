// Finds the tensors that an optimizer trains, and refuses a loss that would leave some of them out unnoticed.
import { ArgumentError } from "../core/errors.js";
import { isTensor, slotOf } from "../core/tensor.js";
import { childAt } from "../core/tree.js";
import { origins, snapshotOwners } from "../nn/snapshots.js";
import { type Place, survey, type Tie, tied } from "../nn/tree.js";

/** The ties in `root`. A result of `parameters()` stands for those parameters of its module that it still has. */
export function tiesToTrain(root: object): Tie[] {
  const { places } = survey(root, true);
  if (!places.some(({ holder }) => snapshotOwners.has(holder))) return tied(places);
  const tiesByOwner = new Map<object, Map<string, Tie>>();
  const resolved = (place: Place): Place[] => {
    const owner = snapshotOwners.get(place.holder);
    const origin = origins.get(place.tensor);
    if (!owner || !origin) return [place];
    const ties = tiesByOwner.get(owner) ?? new Map(tied(survey(owner, true).places).map((tie) => [tie[0].name, tie]));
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
