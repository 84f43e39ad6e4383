// Decides which tensors stay in the wasm heap. Time is counted in epochs: one passes whenever the heap's
// use climbs a step above its last mark, so it stands still for a program that frees what it makes.
// A tensor left unused for longer than its patience is parked. One that is then wanted again gets more.
import { DisposedError, OutOfMemoryError } from "./errors.js";
import { residents, rootScope, Slot } from "./slot.js";
import { type Claim, park, spillUnused } from "./spill.js";
import { allocatedBytes, call, core, refuse } from "./wasm.js";

const PATIENCE = 4;
/** A scope is about to free its tensors anyway, so copying them out is more often a waste. */
const PATIENCE_IN_SCOPE = 10;

let stepBytes = 16 << 20;
let mark = 0;
let epoch = 0;
let isEvicting = false;
/** The last call in which the heap was full. */
let lastReclaim = -1;

/**
 * A program is taken to free nothing from when a sweep parks a tensor outside any scope, until it disposes of one.
 * core/nursery.ts then looks after the slots from `firstSlot` on, and is told how many tensors came back.
 */
export const leak = { isOn: false, firstSlot: 0, restores: 0 };

/** Recipes would keep the bytes of a disposed tensor in the heap. */
export function endLeak(): void {
  leak.isOn = false;
  core.forgetRecipes();
}

/** A tensor also weighs on the collector, so many small ones are parked sooner than their bytes would say. */
export const load = (): number => allocatedBytes() + 1024 * residents.count;

/** A small heap needs small steps, and short chains of deferred ops. */
export function fitStepsTo(maxMemory: number): void {
  stepBytes = Math.min(stepBytes, maxMemory / 24);
  core.setDeferralBudget(maxMemory / 8);
}

/** Takes ownership of a handle. */
export function admit(handle: number): Slot {
  const slot = new Slot();
  slot.enter(handle);
  slot.lastCall = call.serial;
  slot.lastEpoch = epoch;
  return slot;
}

export function requireAlive(slot: Slot): void {
  if (!slot.isDisposed) return;
  const { name } = slot.scope;
  if (!name) refuse(DisposedError, "the tensor was disposed");
  const otherwise = name === "forward" ? ", store it in a public field of the module or in an argument," : "";
  refuse(
    DisposedError,
    `the tensor was disposed when the ${name} call that made it ended; return it${otherwise} or keep() it`,
  );
}

/** A tensor's handle, which stays good until the outermost call ends. */
export function use(slot: Slot): number {
  slot.lastCall = call.serial;
  if (slot.handle === 0) {
    requireAlive(slot);
    slot.enter(slot.parked?.restore(slot.scope) ?? 0);
    slot.parked = undefined;
    leak.restores++;
    slot.patience = Math.max(slot.patience, 1, 2 * (epoch - slot.lastEpoch));
  }
  slot.lastEpoch = epoch;
  return slot.handle;
}

/** Lets a tensor sit unused while `bytes` more are made, as a model's first weights do while the rest load. */
export function expectWait(slot: Slot, bytes: number): void {
  slot.patience = Math.max(slot.patience, PATIENCE + (1.5 * bytes) / stepBytes);
}

/** Parking takes a little memory on both sides. Without it, tensors just stay where they are. */
function ifThereIsRoom(step: () => void): void {
  try {
    step();
  } catch (error) {
    // An engine that has no room for an ArrayBuffer throws a RangeError.
    if (!(error instanceof OutOfMemoryError || error instanceof RangeError)) throw error;
  }
}

/** Parking and spilling allocate, and an eviction in the middle of either would meet the same tensor again. */
export function evicting(...steps: (() => void)[]): void {
  if (isEvicting) return;
  isEvicting = true;
  try {
    for (const step of steps) ifThereIsRoom(step);
  } finally {
    isEvicting = false;
  }
}

function evict(isCold: (slot: Slot) => boolean, mayEvaluate: boolean): void {
  const spill = () => spillUnused(mayEvaluate);
  evicting(spill, () => parkAll(isCold), spill);
}

/** Storages of tensors that were let go of while something else, such as a graph or a view, still used them. */
export const lingering: Claim[] = [];

/** Spills those from `first` on that are free by now. Outside any scope, the others are left to the sweeps. */
export function spillLingering(first: number): void {
  for (const claim of lingering.splice(first)) {
    evicting(() => claim.spillIfUnused(true));
    if (claim.isInHeap && residents.scope !== rootScope) lingering.push(claim);
  }
}

/** Moves a tensor that the program may still hold out of the heap, where the garbage collector is its judge. */
export function letGo(slot: Slot): void {
  if (slot.handle === 0) return;
  const first = lingering.length;
  evicting(() => {
    // A storage that other parked tensors have, such as a split data set, is the sweeps' business.
    const claim = park(slot);
    if (claim) lingering.push(claim);
  });
  spillLingering(first);
}

function parkAll(isCold: (slot: Slot) => boolean): void {
  for (let slot = residents.newest, older: Slot | undefined; slot; slot = older) {
    older = slot.older;
    if (slot.lastCall === call.serial) slot.lastEpoch = epoch;
    else if (isCold(slot)) park(slot);
  }
}

function isPastPatience(slot: Slot): boolean {
  const isUnscoped = slot.scope === rootScope;
  if (epoch - slot.lastEpoch <= Math.max(slot.patience, isUnscoped ? PATIENCE : PATIENCE_IN_SCOPE)) return false;
  if (isUnscoped && !leak.isOn) Object.assign(leak, { isOn: true, firstSlot: residents.nextSerial });
  return true;
}

/** Runs after each outermost call. */
export function sweepIfGrown(): void {
  if (load() - mark < stepBytes) return;
  epoch += Math.floor((load() - mark) / stepBytes);
  evict(isPastPatience, true);
  mark = load();
}

/** The allocator's last resort, in the middle of an op. */
export function reclaim(): void {
  lastReclaim = call.serial;
  evict(() => true, false);
  mark = Math.min(mark, load());
}

/**
 * After a call has run out of memory: its own inputs, which could not move, may have split the free room. This
 * parks them too, so that they come back side by side. It tells whether the call is worth running again.
 */
export function compact(): boolean {
  if (lastReclaim !== call.serial) return false;
  call.serial++;
  reclaim();
  core.releaseFreeLists();
  return true;
}
