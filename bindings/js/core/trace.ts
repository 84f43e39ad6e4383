// `checkpoint` runs its function once, and records the public calls that it makes. Whatever is needed later is
// worked out from that record. So the function's side effects happen once, and nothing that changes afterwards,
// in a module, an argument or a closure, can change a gradient.
import { isPlainObject } from "./arguments.js";
import { entry } from "./entry.js";
import { generator, type RngState, withRngState } from "./random.js";
import { use } from "./residency.js";
import { scoped } from "./scope.js";
import { type Parked, rootScope, Scope } from "./slot.js";
import { descriptorOf } from "./spill.js";
import { alias, handle, isTensor, slotOf, type Tensor } from "./tensor.js";
import { findTensors, mapLeaves, tensorsIn } from "./tree.js";
import { call, checked, core, type Observer } from "./wasm.js";

const CALLER = "checkpoint";

/** A call with more plain data than this among its arguments, in the units of `costOf`, is not recorded. */
const ARGUMENTS_BUDGET = 1024;

/** A tensor as it was at one moment. One that no recorded call made is a source, and a copy of it is kept. */
interface Value {
  madeBy?: Step;
}

interface Step {
  position: number;
  callee: (...args: never[]) => unknown;
  /** A copy of `this` and the arguments. Its tensors only mark where `inputs` go. */
  operands: unknown[];
  inputs: Value[];
  outputs: Value[];
  isInPlace: boolean;
  random: RngState;
}

const aliasOf = entry(CALLER, alias);

/** Owns what traces keep, until the outermost gradient call ends. */
const keeper = new Scope(CALLER, 0);
const traces: Trace[] = [];

export class Trace {
  private readonly values = new Map<Tensor, Value>();
  /** The sources, and the values that have been worked out again. */
  private readonly known = new Map<Value, Tensor>();
  private readonly dropped = new Map<Tensor, Parked>();
  private steps = 0;

  /** Runs `body`, and records its calls. */
  record<Result>(body: () => Result): Result {
    traces.push(this);
    const outer = call.observe;
    call.observe = (callee, self, args) => {
      const canRepeat = callee && (self === undefined || isTensor(self) || isPlainObject(self));
      const step = canRepeat ? this.stepOf(callee, [isTensor(self) ? self : undefined, ...args], outer) : undefined;
      const after = outer?.(callee, self, args);
      return (outcome) => {
        if (step) step.isInPlace = isTensor(self) && outcome === self;
        for (const output of tensorsIn(outcome)) {
          // The result of a call that is not recorded becomes a source, whose own history gives its gradient.
          if (step) this.values.set(output, step.outputs[step.outputs.push({ madeBy: step }) - 1]);
          else this.values.delete(output);
        }
        return after ? after(outcome) : outcome;
      };
    };
    try {
      return body();
    } finally {
      call.observe = outer;
    }
  }

  private stepOf(callee: Step["callee"], given: unknown[], outer: Observer | undefined): Step | undefined {
    if (!findTensors(given, () => {}, ARGUMENTS_BUDGET)) return undefined;
    const tensors: Tensor[] = [];
    let isCopy = true;
    const operands = mapLeaves(given, "the arguments", (leaf) => {
      if (isTensor(leaf) && !leaf.isDisposed) tensors.push(leaf);
      else if (Object(leaf) === leaf) isCopy = false;
      return leaf;
    });
    if (!isCopy) return undefined;
    const inputs = tensors.map((tensor) => this.values.get(tensor) ?? this.addSource(tensor, outer));
    return {
      position: this.steps++,
      callee,
      operands,
      inputs,
      outputs: [],
      isInPlace: false,
      random: { ...generator },
    };
  }

  /** A checkpoint around this one is told of the copy, so that it can drop that too. */
  private addSource(tensor: Tensor, outer: Observer | undefined): Value {
    const value = {};
    const after = outer?.(aliasOf, undefined, [tensor]);
    const copy = this.keep(value, tensor);
    after?.(copy);
    this.values.set(tensor, value);
    return value;
  }

  private keep(value: Value, tensor: Tensor): Tensor {
    const copy = aliasOf(tensor);
    slotOf(copy).moveTo(keeper);
    this.known.set(value, copy);
    return copy;
  }

  /** What it takes to work a value out: known tensors, and a function that gives it from tensors like them. */
  private recipe(target: Value): { sources: Tensor[]; replay(sources: Tensor[]): Tensor } {
    const needed = new Set([target]);
    const starts: Value[] = [];
    const found = new Set<Step>();
    for (const value of needed) {
      if (!value.madeBy || this.known.has(value)) starts.push(value);
      else {
        found.add(value.madeBy);
        for (const input of value.madeBy.inputs) needed.add(input);
      }
    }
    const steps = [...found].sort((a, b) => a.position - b.position);
    const lastReader = new Map(steps.flatMap((step) => step.inputs.map((input) => [input, step])));
    const replay = (sources: Tensor[]) => {
      const tensors = new Map(starts.map((value, index) => [value, aliasOf(sources[index])]));
      for (const step of steps) {
        let next = 0;
        const fill = (leaf: unknown) => (isTensor(leaf) ? tensors.get(step.inputs[next++]) : leaf);
        const [self, ...args] = mapLeaves(step.operands, CALLER, fill);
        const run = () => step.callee.apply(step.isInPlace ? aliasOf(self as Tensor) : self, args as never[]);
        for (const [index, output] of tensorsIn(withRngState(step.random, run)).entries())
          if (!tensors.has(step.outputs[index])) tensors.set(step.outputs[index], output);
        for (const input of step.inputs) if (lastReader.get(input) === step) tensors.get(input)?.dispose();
      }
      return tensors.get(target) as Tensor;
    };
    return { sources: starts.map((value) => this.known.get(value) as Tensor), replay };
  }

  /** The recipe for a tensor, if a recorded call made it. */
  recipeFor(tensor: Tensor): ReturnType<Trace["recipe"]> | undefined {
    const value = this.values.get(tensor);
    return value?.madeBy && this.recipe(value);
  }

  /** Frees the tensors that the calls made and nobody kept. One that is used after all is worked out again. */
  dropResults(): void {
    for (const [tensor, value] of this.values) {
      const slot = slotOf(tensor);
      if (!value.madeBy || slot.handle === 0 || slot.scope === rootScope) continue;
      const restore = () =>
        scoped(CALLER, () => {
          const { sources, replay } = this.recipe(value);
          return checked(core.alias(handle(this.keep(value, replay(sources)))));
        });
      slot.parked = { descriptor: descriptorOf(slot), restore, move() {} };
      slot.leave();
      this.dropped.set(tensor, slot.parked);
    }
    this.values.clear();
  }

  /** Brings back the dropped tensors that outlive the gradient call, while that can be done. */
  restoreSurvivors(): void {
    for (const [tensor, parked] of this.dropped) {
      const slot = slotOf(tensor);
      if (slot.parked !== parked || slot.owner === keeper) continue;
      if (slot.owner.isClosed) slot.scope = slot.owner;
      else entry(CALLER, () => use(slot))();
    }
  }

  dispose(): void {
    for (const tensor of this.known.values()) tensor.dispose();
  }
}

/** Runs when the outermost gradient call has ended. */
export function endTraces(): void {
  const ended = traces.splice(0);
  try {
    for (const trace of ended) trace.restoreSurvivors();
  } finally {
    for (const trace of ended) trace.dispose();
  }
}
