// The way in to every public op.
import { clearArea } from "./area.js";
import { ArgumentError } from "./errors.js";
import { sweepIfGrown } from "./residency.js";
import { call, isLoaded, refuse } from "./wasm.js";

/**
 * Makes `body` a public call: errors carry its name, extra arguments are refused, and the tensors that it
 * touches stay in the heap until it ends. It must not run a user's callback, nor have default parameters,
 * which `length` does not count.
 */
export function entry<Body extends (...args: never[]) => unknown>(name: string, body: Body, most = body.length): Body {
  return function (this: unknown, ...args: never[]) {
    if (call.depth++ === 0) {
      call.serial++;
      call.name = name;
      call.undo = undefined;
    }
    try {
      if (args.length > most) {
        refuse(ArgumentError, `takes ${most > 0 ? `at most ${most}` : "no"} arguments, but got ${args.length}`);
      }
      const outcome = body.apply(this, args);
      if (call.observe && call.depth === 1) call.observe(this, outcome);
      return outcome;
    } catch (error) {
      if (call.depth === 1) call.undo?.();
      throw error;
    } finally {
      if (--call.depth === 0 && isLoaded()) {
        clearArea();
        sweepIfGrown();
      }
    }
  } as Body;
}

/** Runs `body` now, as one public call. */
export const during = <Result>(name: string, body: () => Result): Result => entry(name, body)();
