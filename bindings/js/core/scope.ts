import { DeferralMode } from "#boundary";
import { expected } from "./arguments.js";
import { ArgumentError } from "./errors.js";
import { letGo, lingering, spillLingering, sweepIfGrown } from "./residency.js";
import { residents, rootScope, Scope, type Slot } from "./slot.js";
import { requireStackRoom } from "./stack.js";
import { isTensor, slotOf, type Tensor } from "./tensor.js";
import { findTensors, hasAttachments, isContainer } from "./tree.js";
import { call, core, isLoaded, tensorBytes } from "./wasm.js";

const mustBeSynchronous = (caller: string): ArgumentError =>
  new ArgumentError(`${caller}: the function must be synchronous; await what it needs first, then call ${caller}`);

/** @internal Refuses anything but a plain function, before any of it has run. */
export function requireSynchronous(fn: unknown, caller: string): void {
  if (typeof fn !== "function") expected(`${caller}: the argument`, "a function", fn);
  if (Reflect.get(fn, Symbol.toStringTag) !== undefined) throw mustBeSynchronous(caller);
}

/** @internal Where a call may store tensors, besides its result. */
export interface Holders {
  /** A module or the like. What is stored in it outlives every scope, and is shown to `onStored`. */
  owner?: object;
  onStored?(tensor: Tensor): void;
  /** Whether an argument that is found in the owner has been stored there too. */
  isStored?(argument: Tensor): boolean;
  /** What is stored in these lives for as long as the program holds it. */
  args?: readonly unknown[];
  /** The scope frees even what gradient rules need. */
  isFinal?: boolean;
}

// A search may cost as much as parking the scope's tensors would, in the units of `costOf`. Past that it stops,
// and they are parked instead of freed. So plain data of any size costs little, and nothing in it is ever lost.
const LEAST_BUDGET = 256;
const BUDGET_PER_TENSOR = 8;
const BUDGET_PER_BYTE = 1 / 1024;

function budgetOf(ending: Scope, firstBytes: number): number {
  const made = residents.nextSerial - ending.firstSerial;
  const bytes = made > 0 ? Math.max(tensorBytes() - firstBytes, 0) : 0;
  return LEAST_BUDGET + made * BUDGET_PER_TENSOR + bytes * BUDGET_PER_BYTE;
}

/** Moves the tensors that live on out of the scope. Gives whether the program is sure to hold no others. */
function rescue(ending: Scope, parent: Scope, outcome: unknown, holders: Holders, budget: number): boolean {
  const { owner, onStored, isStored, args = [] } = holders;
  const search = (value: unknown, move: (slot: Slot) => void) =>
    findTensors(value, (tensor) => slotOf(tensor).owner === ending && move(slotOf(tensor)), budget);
  const share = (slot: Slot) => {
    slot.moveTo(parent);
    slot.share();
  };
  const keep = (tensor: Tensor) => {
    if (slotOf(tensor).owner !== ending && !(args.includes(tensor) && isStored?.(tensor))) return;
    slotOf(tensor).moveTo(rootScope);
    onStored?.(tensor);
  };
  let isSure = findTensors(owner, keep, budget);
  for (const arg of args) if (!isTensor(arg) && !search(arg, share)) isSure = false;
  return search(outcome, isSure ? (slot) => slot.moveTo(parent) : share) && isSure;
}

function parkShared(ending: Scope, shared: Set<Slot>): void {
  for (const slot of shared) {
    if (slot.owner !== ending) slot.share();
    else {
      slot.moveTo(rootScope);
      letGo(slot);
    }
  }
}

/** Frees what the scope still owns, or hands it to its heir. What the program may hold is parked. */
function close(ending: Scope, isSure: boolean): void {
  const { heir } = ending;
  if (ending.shared) parkShared(ending, ending.shared);
  for (let slot = residents.newest, older: Slot | undefined; slot && slot.serial >= ending.firstSerial; slot = older) {
    older = slot.older;
    if (slot.scope !== ending) continue;
    if (heir) {
      slot.moveTo(heir);
      if (!isSure) letGo(slot);
    } else {
      slot.dispose();
      slot.scope = ending; // So that an error can name it.
    }
  }
  ending.isClosed = !heir;
  if (ending.claims) for (const claim of ending.claims) claim.dropIfUnwanted();
  ending.shared = ending.claims = undefined;
}

/** What has left the outermost scope is worked out now. If there is no room, reading it will try again. */
function evaluateEscaped(): void {
  if (call.depth === 0) call.serial++; // No tensor is in use, so all may be parked.
  core.evaluateAll();
  if (call.depth === 0) sweepIfGrown();
}

/** `rescue` for the commonest outcomes, which need no search. Gives false for any other. */
function rescueAtOnce(ending: Scope, parent: Scope, outcome: unknown): boolean {
  if (!isTensor(outcome)) return !isContainer(outcome);
  if (hasAttachments(outcome)) return false;
  if (slotOf(outcome).owner === ending) slotOf(outcome).moveTo(parent);
  return true;
}

const NO_HOLDERS: Holders = {};

/** @internal `scope`, for a call that has another name in errors. */
export function scoped<Result>(caller: string, fn: () => Result, holders = NO_HOLDERS): Result {
  requireStackRoom();
  const parent = residents.scope;
  const current = new Scope(caller, residents.nextSerial);
  const firstBytes = isLoaded() ? tensorBytes() : 0;
  const firstLingering = lingering.length;
  const isOutermost = parent === rootScope && isLoaded();
  if (isOutermost) core.setDeferral(DeferralMode.Speculative);
  residents.scope = current;
  let outcome: unknown;
  try {
    outcome = fn();
    if (typeof (outcome as Partial<PromiseLike<unknown>> | undefined)?.then !== "function") return outcome as Result;
    current.isNeededLater = true; // The rest of it will still run, and must not meet freed tensors.
    throw mustBeSynchronous(caller);
  } catch (error) {
    outcome = error;
    throw error;
  } finally {
    residents.scope = parent;
    const isSure =
      (holders === NO_HOLDERS && rescueAtOnce(current, parent, outcome)) ||
      rescue(current, parent, outcome, holders, budgetOf(current, firstBytes));
    if (holders.isFinal) current.isNeededLater = false;
    if (current.isNeededLater) parent.isNeededLater = true;
    if (current.isNeededLater || !isSure) current.heir = isSure ? parent : rootScope;
    close(current, isSure);
    if (isOutermost && core.setDeferral(DeferralMode.Off)) evaluateEscaped();
    if (lingering.length > firstLingering) spillLingering(firstLingering);
  }
}

/**
 * Runs `fn` and frees every tensor made in it, except those that it returns (also inside arrays, maps, sets and
 * objects) and those marked with `keep()`. `fn` must be synchronous.
 *
 * @example
 * ```ts
 * const x = tensor([3, 4]);
 * const total = scope(() => x.mul(x).sum()); // The product is freed here.
 * total.item(); // 25
 * ```
 */
export function scope<Result>(fn: () => Result): Result {
  requireSynchronous(fn, "scope");
  return scoped("scope", fn);
}
