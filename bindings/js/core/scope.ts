import { expected } from "./arguments.js";
import { ArgumentError } from "./errors.js";
import { residents, type Scope, type Slot } from "./slot.js";
import { dropUnwanted } from "./spill.js";
import { requireStackRoom } from "./stack.js";
import { slotOf } from "./tensor.js";
import { tensorsIn } from "./tree.js";

const mustBeSynchronous = (caller: string): ArgumentError =>
  new ArgumentError(`${caller}: the function must be synchronous; await what it needs first, then call ${caller}`);

/** @internal Refuses anything but a plain function, before any of it has run. */
export function requireSynchronous(fn: unknown, caller: string): void {
  if (typeof fn !== "function") expected(`${caller}: the argument`, "a function", fn);
  if (Reflect.get(fn, Symbol.toStringTag) !== undefined) throw mustBeSynchronous(caller);
}

/** Frees what the scope still owns, or with `heir`, hands it on. */
function close(ending: Scope, heir?: Scope): void {
  for (let slot = residents.newest, older: Slot | undefined; slot && slot.serial >= ending.firstSerial; slot = older) {
    older = slot.older;
    if (slot.scope !== ending) continue;
    if (heir) slot.moveTo(heir);
    else slot.dispose();
  }
  ending.isClosed = !heir;
  if (ending.hasParked) dropUnwanted();
}

/** @internal `scope`, for a call that has another name in errors. One that `isFinal` frees even what rules need. */
export function scoped<Result>(caller: string, fn: () => Result, isFinal = false): Result {
  requireStackRoom();
  const parent = residents.scope;
  const current: Scope = { firstSerial: residents.nextSerial, isClosed: false, hasParked: false };
  residents.scope = current;
  let heir: Scope | undefined;
  try {
    const value = fn();
    if (typeof (value as Partial<PromiseLike<unknown>> | undefined)?.then === "function") {
      heir = parent; // The rest of it will still run, and must not meet freed tensors.
      throw mustBeSynchronous(caller);
    }
    for (const tensor of tensorsIn(value)) if (slotOf(tensor).scope === current) slotOf(tensor).moveTo(parent);
    return value;
  } finally {
    residents.scope = parent;
    if (current.isNeededLater && !isFinal) {
      heir = parent;
      parent.isNeededLater = true;
    }
    close(current, heir);
  }
}

/**
 * Runs `fn` and frees every tensor made in it, except those that it returns (also inside arrays, plain
 * objects, maps and sets) and those marked with `keep()`. `fn` must be synchronous.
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
