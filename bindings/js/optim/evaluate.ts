// One run of a loss, with tracked stand-ins in the parameters' places.
import { ArgumentError } from "../core/errors.js";
import { scoped } from "../core/scope.js";
import { isTensor, slotOf, type Tensor } from "../core/tensor.js";
import { childAt, setChild } from "../core/tree.js";
import { call } from "../core/wasm.js";
import { gradientOfScalar } from "../functions/gradients.js";
import { moduleCount, storedAt, storedByLoss } from "../nn/registry.js";
import { withStandIns } from "../nn/replace.js";
import { isRegistered, isUndecided, mayBeTrained, type Place, register, type Tie } from "../nn/tree.js";
import { asForwardPass, notingCallers } from "../nn/watch.js";
import { bypassed, type Contents, refuseBypassed, refuseHidden, refuseUndecided } from "./parameters.js";

/** A parameter that the loss does not reach has no gradient, and neither has state that it assigns to. */
export interface Evaluation {
  value: number;
  ties: Tie[];
  grads: (Tensor | undefined)[];
}

const holds = ({ holder, key }: Place, tensor: Tensor): boolean => childAt(holder, key) === tensor;

/**
 * The places of a tie that a step may write, when the loss has just run. State that it assigned to must keep what it
 * was given. A known parameter that it assigned to, as for a constraint, takes its step from the new value.
 */
function steppable(tie: Tie, standIn: Tensor): Tie {
  const unassigned = tie.filter((place) => holds(place, standIn));
  const [{ holder, key, tensor: old }] = tie;
  const tensor = childAt(holder, key);
  if (unassigned.length > 0 || !isTensor(tensor) || tensor.isDisposed) return unassigned;
  const isAlike = tensor.dtype === old.dtype && `${tensor.shape}` === `${old.shape}`;
  return tie
    .filter((place) => isAlike && isRegistered(place) && holds(place, tensor))
    .map((place) => ({ ...place, tensor }));
}

/** Runs `loss`. A stand-in that it updates in place stays in the model as if it had been assigned. */
function keepingUpdates(ties: Tie[], standIns: Tensor[], loss: () => Tensor): Tensor {
  try {
    return loss();
  } finally {
    for (const [index, standIn] of standIns.entries()) {
      if (!slotOf(standIn).isUpdated || standIn.isDisposed) continue;
      const updated = standIn.detach().keep();
      storedAt.set(updated, moduleCount);
      storedByLoss.add(updated);
      for (const { holder, key, registry, path } of ties[index]) {
        if (childAt(holder, key) === standIn) setChild(holder, key, updated);
        if (holder === registry?.fields) registry.assigned.set(path, undefined);
      }
    }
  }
}

/** The loss, and its gradient for each of `ties`. */
export function evaluate(caller: string, contents: Contents, ties: Tie[], loss: () => Tensor): Evaluation {
  const undecided = contents.ties.filter((tie) => tie.every(isUndecided) && mayBeTrained(tie));
  let suspects: Tie[] = [];
  let stepped = ties;
  const checkedLoss = (standIns: Tensor[]) => {
    const [firstCall, firstSerial] = [call.serial, moduleCount];
    const { value, callers } = notingCallers(() => keepingUpdates(ties, standIns, loss));
    refuseHidden(caller, contents.modules, callers, firstSerial);
    const unchanged = undecided.filter(([place]) => holds(place, place.tensor));
    for (const tie of bypassed(unchanged, firstCall)) refuseUndecided(caller, tie);
    suspects = bypassed(ties, firstCall);
    stepped = ties.map((tie, index) => steppable(tie, standIns[index]));
    return value;
  };
  const run = (standIns: Tensor[]) => {
    const pairs = ties.map((tie, index) => [tie, standIns[index]] as const);
    return withStandIns(caller, pairs, () => checkedLoss(standIns));
  };

  const { value, grads } = scoped(caller, () => {
    const parameters = ties.map(([{ tensor }]) => tensor);
    const { value, gradients, unreached, isUnrelated } = asForwardPass((markStored) => {
      const onStored = (tensor: Tensor) => {
        storedByLoss.add(tensor);
        markStored(tensor);
      };
      return gradientOfScalar(caller, run, parameters, { owner: contents.root, onStored });
    });
    for (const tie of suspects) if (unreached.has(gradients[ties.indexOf(tie)])) refuseBypassed(caller, tie);
    if (isUnrelated) {
      throw new ArgumentError(
        `${caller}: the loss does not depend on any parameter; read them from the model inside the function`,
      );
    }
    const isTrained = (grad: Tensor, index: number) => !unreached.has(grad) && stepped[index].length > 0;
    return { value: value.item(), grads: gradients.map((grad, index) => (isTrained(grad, index) ? grad : undefined)) };
  });
  for (const [index, tie] of stepped.entries()) {
    if (grads[index]) tie.forEach(register);
  }
  return { value, grads, ties: ties.map((tie, index) => (grads[index] ? stepped[index] : tie)) };
}
