import { flag, type Options, options } from "../core/arguments.js";
import { during } from "../core/entry.js";
import { requireSynchronous } from "../core/scope.js";
import { type OpProfile, Stopwatch } from "../core/stopwatch.js";
import { call, core } from "../core/wasm.js";

export type { OpProfile };

/** What `profile` gives. */
export interface Profile<Result> {
  result: Result;
  /** Slowest first. */
  ops: OpProfile[];
}

/**
 * Runs `fn`, which must be synchronous, and times each op that it calls. The nodes of an ONNX model count under their
 * op types, or with `byNode`, under their own names. No time counts twice. So that each op is charged its own
 * time, none is fused with the next, and the total can be more than `fn` takes otherwise.
 *
 * @example
 * ```ts
 * const x = ones([64, 64]);
 * const { result, ops } = profile(() => x.matmul(x).matmul(x));
 * ops.map(({ name, calls }) => [name, calls]); // [["matmul", 2]]
 * ```
 */
export function profile<Result>(fn: () => Result, settings?: Options<{ byNode: boolean }>): Profile<Result> {
  requireSynchronous(fn, "profile");
  const stopwatch = new Stopwatch(during("profile", () => flag(options(settings, ["byNode"]).byNode, "byNode") !== 0));
  core.suspendDeferral(1);
  const outer = call.observe;
  call.observe = (callee, self, args) => {
    const after = outer?.(callee, self, args);
    stopwatch.discard(); // A call that throws is never seen to end.
    stopwatch.switchTo(call.name);
    return (outcome) => {
      stopwatch.switchTo();
      return after ? after(outcome) : outcome;
    };
  };
  Stopwatch.running.push(stopwatch);
  try {
    const result = fn();
    return { result, ops: [...stopwatch.ops.values()].sort((a, b) => b.ms - a.ms) };
  } finally {
    Stopwatch.running.pop();
    core.suspendDeferral(+(Stopwatch.running.length > 0));
    call.observe = outer;
  }
}
