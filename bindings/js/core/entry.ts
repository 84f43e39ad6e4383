// The way in to every public op.
import { clearArea } from "./area.js";
import { ArgumentError, OutOfMemoryError } from "./errors.js";
import { beginLeakingCall, endLeakingCall } from "./nursery.js";
import { compact, leak, sweepIfGrown } from "./residency.js";
import { requireStackRoom } from "./stack.js";
import { call, isLoaded, refuse } from "./wasm.js";

type AnyFunction = (...args: never[]) => unknown;

function publicCall<Body extends AnyFunction>(name: string, body: Body, most: number, mayRepeat: boolean): Body {
  return function callee(this: unknown, ...args: never[]) {
    let isLeaking = false;
    if (call.depth === 0) {
      requireStackRoom();
      call.serial++;
      call.name = name;
      if (leak.isOn && mayRepeat) isLeaking = beginLeakingCall();
    }
    call.depth++;
    try {
      if (args.length > most) {
        refuse(ArgumentError, `takes ${most > 0 ? `at most ${most}` : "no"} arguments, but got ${args.length}`);
      }
      const after = call.depth === 1 ? call.observe?.(mayRepeat ? callee : undefined, this, args) : undefined;
      let outcome: unknown;
      for (let isFirst = true; ; isFirst = false) {
        if (call.depth === 1) call.undo = undefined;
        try {
          outcome = body.apply(this, args);
          break;
        } catch (error) {
          if (call.depth > 1) throw error;
          call.undo?.();
          if (!(mayRepeat && isFirst && error instanceof OutOfMemoryError && compact())) throw error;
        }
      }
      return after ? after(outcome) : outcome;
    } finally {
      if (--call.depth === 0 && isLoaded()) {
        clearArea();
        if (isLeaking) endLeakingCall();
        sweepIfGrown();
      }
    }
  } as Body;
}

/**
 * Makes `body` a public call: errors carry its name, extra arguments are refused, and the tensors that it
 * touches stay in the heap until it ends. If it runs out of memory it is run once more in a compacted heap, so
 * it must change nothing unless it succeeds. `checkpoint` may call it again later, so its result must follow
 * from its arguments alone. It must not run a user's callback, nor have default parameters, which `length` does
 * not count.
 */
export const entry = <Body extends AnyFunction>(name: string, body: Body, most = body.length): Body =>
  publicCall(name, body, most, true);

/** Runs `body` now, exactly once, as one public call. */
export const during = <Result>(name: string, body: () => Result): Result => publicCall(name, body, 0, false)();
