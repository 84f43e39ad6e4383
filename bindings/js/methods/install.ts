// Puts every family of methods on Tensor, each as a public call.
import { entry } from "../core/entry.js";
import { print } from "../core/print.js";
import { Tensor } from "../core/tensor.js";
import * as families from "./index.js";

const VARIADIC = ["index", "slice", "sliceAssign", "sliceAssignInPlace"];

for (const [exported, family] of Object.entries(families)) {
  if (!exported.endsWith("Methods")) continue;
  const { prototype } = family as { prototype: object };
  for (const name of Object.getOwnPropertyNames(prototype)) {
    if (name === "constructor") continue;
    const value = entry(name, Reflect.get(prototype, name), VARIADIC.includes(name) ? Infinity : undefined);
    Object.defineProperty(Tensor.prototype, name, { value, writable: true, configurable: true });
  }
}

Object.defineProperty(Tensor.prototype, Symbol.for("nodejs.util.inspect.custom"), {
  value(this: Tensor) {
    return print(this);
  },
});

// Otherwise `loss < 0.1` would compare with NaN, and be false whatever the loss.
Object.defineProperty(Tensor.prototype, Symbol.toPrimitive, {
  value(this: Tensor, hint: string) {
    return hint === "number" ? Number(this.item()) : print(this);
  },
});
