// A module is a proxy of its fields. That is how plain assignments outlive scopes, how any subclass's
// `forward` gets a scope of its own, and how the library knows which parameters a user has seen.
import { scoped } from "../core/scope.js";
import { residents } from "../core/slot.js";
import { isTensor, slotOf, type Tensor } from "../core/tensor.js";
import { tensorsIn } from "../core/tree.js";
import { ledgerOf, letGo, unseen } from "./fields.js";

type Forward = (this: object, ...inputs: unknown[]) => unknown;

const scopedForwards = new WeakMap<Forward, Forward>();
let runningForwards = 0;
/** Tensors whose fields were assigned to. A running `forward` may still use them. */
const overwritten: Tensor[] = [];

function letGoOfOverwritten(): void {
  if (runningForwards === 0 && overwritten.length > 0) overwritten.splice(0).forEach(letGo);
}

/** Keeps what `forward` has added to the module's arrays and objects, which no trap sees. */
function keepStored(module: object): void {
  for (const field of Object.values(ledgerOf(module)?.fields ?? {})) {
    if (typeof field !== "object" || isTensor(field) || ledgerOf(field)) continue;
    for (const tensor of tensorsIn(field))
      if (slotOf(tensor).scope === residents.scope && !tensor.isDisposed) tensor.keep();
  }
}

function inScope(forward: Forward): Forward {
  let wrapped = scopedForwards.get(forward);
  if (wrapped) return wrapped;
  wrapped = function (...inputs) {
    let output: unknown;
    runningForwards++;
    try {
      scoped("forward", () => {
        output = forward.apply(this, inputs);
        keepStored(this);
        // What it has stored in its arguments, such as a key cache, lives on too.
        return inputs.every(isTensor) || output instanceof Promise ? output : [output, inputs];
      });
    } finally {
      runningForwards--;
      letGoOfOverwritten();
    }
    if (runningForwards === 0) for (const tensor of tensorsIn(output)) unseen.delete(tensor);
    return output;
  };
  scopedForwards.set(forward, wrapped).set(wrapped, wrapped);
  return wrapped;
}

const TRAPS: ProxyHandler<object> = {
  get(fields, key, module) {
    const value = Reflect.get(fields, key, module);
    if (key === "forward" && typeof value === "function") return inScope(value);
    if (runningForwards === 0 && isTensor(value)) unseen.delete(value);
    return value;
  },
  defineProperty(fields, key, property) {
    for (const tensor of tensorsIn(property.value)) if (!tensor.isDisposed) tensor.keep();
    const old = Object.getOwnPropertyDescriptor(fields, key)?.value;
    if (isTensor(old) && old !== property.value) overwritten.push(old);
    letGoOfOverwritten();
    return Reflect.defineProperty(fields, key, property);
  },
};

export const watched = <Fields extends object>(fields: Fields): Fields => new Proxy<Fields>(fields, TRAPS);
