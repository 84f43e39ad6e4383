// A module is a proxy of its fields. That is how plain assignments outlive scopes, how any subclass's
// `forward` gets a scope of its own, and how the library knows which parameters a user has seen.
import { FIELDS } from "../core/arguments.js";
import { letGo } from "../core/residency.js";
import { scoped } from "../core/scope.js";
import { rootScope } from "../core/slot.js";
import { isTensor, slotOf, type Tensor } from "../core/tensor.js";
import { CONTAINERS, findTensors, isContainer } from "../core/tree.js";
import { fieldsOf, moduleCount, placed, Registry, registryOf, storedAt, unread } from "./registry.js";

type Forward = (this: object, ...inputs: unknown[]) => unknown;

const scopedForwards = new WeakMap<Forward, Forward>();

/** The number of modules when the innermost `forward` or loss began, or 0. Later ones are being built by it. */
let modulesAtStart = 0;
let runningPasses = 0;
/** Tensors whose fields were assigned to. A running `forward` may still use them. */
const overwritten: Tensor[] = [];

function letGoOfOverwritten(): void {
  if (runningPasses === 0 && overwritten.length > 0) for (const tensor of overwritten.splice(0)) letGo(slotOf(tensor));
}

/** Runs a `forward` or a loss. What it stores in modules that exist by now is state, and is not trained. */
export function asForwardPass<Result>(body: (markStored: (tensor: Tensor) => void) => Result): Result {
  const outer = modulesAtStart;
  const count = moduleCount;
  modulesAtStart = count;
  runningPasses++;
  try {
    return body((tensor) => storedAt.set(tensor, count));
  } finally {
    modulesAtStart = outer;
    runningPasses--;
    letGoOfOverwritten();
  }
}

/** A running `forward`. */
export interface ForwardCall {
  module: object;
  args: unknown[];
}

const isStored = (argument: Tensor): boolean =>
  (storedAt.has(argument) || !placed.has(argument)) && !argument.isDisposed;

let innermost: ForwardCall | undefined;
let notedCallers: Map<object, ForwardCall> | undefined;

/** Runs `body`, and also gives each module whose `forward` was called from another's, with that call. */
export function notingCallers<Result>(body: () => Result): { value: Result; callers: Map<object, ForwardCall> } {
  const outer = notedCallers;
  const callers = new Map<object, ForwardCall>();
  notedCallers = callers;
  try {
    return { value: body(), callers };
  } finally {
    notedCallers = outer;
  }
}

function inScope(forward: Forward): Forward {
  let wrapped = scopedForwards.get(forward);
  if (wrapped) return wrapped;
  wrapped = function (...args) {
    const outer = innermost;
    if (outer) notedCallers?.set(this, outer);
    innermost = { module: this, args };
    const owner = this && (fieldsOf(this) ?? this);
    try {
      return asForwardPass((onStored) =>
        scoped("forward", () => forward.apply(this, args), { owner, onStored, isStored, args }),
      );
    } finally {
      innermost = outer;
    }
  };
  scopedForwards.set(forward, wrapped).set(wrapped, wrapped);
  return wrapped;
}

/** How far an assignment is searched: a `forward` may assign a vocabulary at each call, and its end searches too. */
const BUDGET_IN_PASS = 256;

function noteAssignment(
  { serial, assigned, parameters, containers }: Registry,
  key: string,
  old: unknown,
  value: unknown,
): void {
  if (isContainer(value)) containers.set(key, registryOf(value)?.fields ?? value);
  else containers.delete(key);
  const isState = serial < modulesAtStart;
  const keep = (tensor: Tensor) => {
    if (tensor.isDisposed) return;
    if (!isState) {
      storedAt.delete(tensor);
      placed.add(tensor);
    } else if (slotOf(tensor).owner !== rootScope && tensor !== value) storedAt.set(tensor, modulesAtStart);
    tensor.keep();
  };
  findTensors(value, keep, isState ? BUDGET_IN_PASS : Infinity);
  if (old === value) return;
  if (!isState && isTensor(value) && unread.has(value)) parameters.add(key);
  if (isTensor(old)) overwritten.push(old);
  // A parameter that was swapped out for a while, and is now put back, is still a parameter.
  if (!isState || (isTensor(value) && assigned.get(key) === value)) assigned.delete(key);
  else if (!assigned.has(key)) assigned.set(key, isTensor(old) ? old : undefined);
}

const TRAPS: ProxyHandler<object> = {
  get(fields, key, module) {
    const value = Reflect.get(fields, key, module);
    if (key === "forward" && typeof value === "function") return inScope(value);
    if (isTensor(value)) {
      unread.delete(value);
      slotOf(value).share();
    }
    return value;
  },
  defineProperty(fields, key, property) {
    const old = Object.getOwnPropertyDescriptor(fields, key)?.value;
    if ("value" in property) noteAssignment(registryOf(fields) as Registry, key as string, old, property.value);
    letGoOfOverwritten();
    return Reflect.defineProperty(fields, key, property);
  },
  deleteProperty(fields, key) {
    noteAssignment(registryOf(fields) as Registry, key as string, undefined, undefined);
    return Reflect.deleteProperty(fields, key);
  },
};

/** Makes an object a module, and gives the proxy that stands for it. */
export function watched<Fields extends object>(fields: Fields): Fields {
  const { containers } = new Registry(fields as Record<string, unknown>);
  Object.defineProperties(fields, { [FIELDS]: { value: fields }, [CONTAINERS]: { value: containers } });
  return new Proxy<Fields>(fields, TRAPS);
}
