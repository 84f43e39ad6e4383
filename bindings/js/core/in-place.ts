// Updates that give a Tensor object a new value. The core writes over the old one if nothing else can see it.
import { SIZE_OFFSET } from "#boundary";
import { DTypeError } from "./errors.js";
import { use } from "./residency.js";
import { residents, type Slot } from "./slot.js";
import { handle, slotOf, type Tensor } from "./tensor.js";
import { checked, core, numberFrom, refuse } from "./wasm.js";
import type { Handle } from "./wire.js";

// What it costs to look at a tensor and to move a view, counted in elements that could be copied instead.
const COST_OF_LOOK = 64;
const COST_OF_MOVE = 1024;

/**
 * A row that was just read, and is garbage by now, still shares the storage. If all that shares it is as small as
 * that, this copies those views, so that the whole need not be copied.
 */
function unshareSmallViews(tensor: Tensor): void {
  let budget = tensor.size / 2;
  if (budget < COST_OF_MOVE) return;
  const own = handle(tensor);
  const others = numberFrom(core.evaluateSmallReaders(own, budget));
  const storage = core.storageId(own);
  const views = new Map<Handle, Slot>();
  for (let slot = residents.newest; slot && views.size < others && budget > 0; slot = slot.older) {
    budget -= COST_OF_LOOK;
    if (slot.handle === own || core.storageId(slot.handle) !== storage) continue;
    budget -= COST_OF_MOVE + slot.word(SIZE_OFFSET);
    views.set(slot.handle, slot);
  }
  if (views.size < others || budget <= 0) return;
  for (const view of Array.from(views.values(), use)) checked(core.unshare(view));
}

/** Gives `tensor` the result of `update`, which has its shape and dtype. Call it inside a public call. */
export function updateInPlace(tensor: Tensor, update: () => Handle): Tensor {
  const slot = slotOf(tensor);
  if (tensor.quantization) refuse(DTypeError, "a quantized tensor cannot be updated in place; dequantize() it first");
  unshareSmallViews(tensor);
  const updated = checked(update());
  core.release(slot.handle);
  slot.handle = updated;
  slot.isUpdated = true;
  return tensor;
}
