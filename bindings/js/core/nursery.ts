// Makes garbage cheaper while a program frees nothing: see `leak` in core/residency.ts. Left to the sweeps, a tensor is
// parked once it has left the CPU's caches and its object has grown old, and both make that slow. So a small one is
// parked soon after it is made, and a large elementwise one is not copied at all: see src/primitives/rematerialize.h.
import { DeferralMode, SIZE_OFFSET } from "#boundary";
import { evicting, leak, load } from "./residency.js";
import { residents, rootScope, type Slot } from "./slot.js";
import { type Claim, park } from "./spill.js";
import { call, core } from "./wasm.js";

/** Two of the shortest rounds fit the L2 cache. Rounds grow while many of the tensors that they park come back. */
const LEAST_ROUND_BYTES = 256 << 10;
const MOST_ROUND_BYTES = 8 << 20;
const MOST_ELEMENTS = 16384;

let roundBytes = LEAST_ROUND_BYTES;
let mark = 0;
/** The serials of the first slots of the last round and of this one, and of this one's first call. */
let [lastFirstSlot, firstSlot, firstCall] = [0, 0, 0];

/** Parks the small tensors that were made in the last round, and not used in this one. One that came back is spared. */
function parkYoung(): void {
  const oldest = Math.max(lastFirstSlot, leak.firstSlot);
  const claims: (Claim | undefined)[] = [];
  for (let slot = residents.newest, older: Slot | undefined; slot && slot.serial >= oldest; slot = older) {
    older = slot.older;
    const isIdle = slot.lastCall < firstCall && slot.patience === 0;
    if (isIdle && slot.word(SIZE_OFFSET) <= MOST_ELEMENTS) claims.push(park(slot));
  }
  for (const claim of claims) claim?.spillIfUnused(true);
  const factor = leak.restores > claims.length / 8 ? 2 : 0.9;
  roundBytes = Math.min(Math.max(factor * roundBytes, LEAST_ROUND_BYTES), MOST_ROUND_BYTES);
  leak.restores = 0;
}

/** Gives whether `endLeakingCall` must follow. The call may run no code of the user's. */
export function beginLeakingCall(): boolean {
  if (residents.scope !== rootScope) return false;
  core.setDeferral(DeferralMode.Speculative);
  return true;
}

export function endLeakingCall(): void {
  // If there is no room, reading the result will try again.
  if (core.setDeferral(DeferralMode.Off)) core.evaluateKeepingRecipes();
  mark = Math.min(mark, load());
  if (load() - mark < roundBytes) return;
  evicting(parkYoung);
  [lastFirstSlot, firstSlot, firstCall] = [firstSlot, residents.nextSerial, call.serial];
  mark = load();
}
