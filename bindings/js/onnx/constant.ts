// The Constant operator, whose nodes become constants of the graph as initializers do.
import { malformed, quote } from "../io/refusal.js";
import { FLOAT, INT64 } from "./data-types.js";
import { numbersOf } from "./operators.js";
import type { AttributeProto, SparseTensorProto, TensorProto } from "./proto.js";

/** From the one attribute of the node. */
export function constantOf(name: string, given: AttributeProto): { dense?: TensorProto; sparse?: SparseTensorProto } {
  if (name === "value" && given.tensor) return { dense: given.tensor };
  if (name === "sparse_value" && given.sparse) return { sparse: given.sparse };
  const [, kind, plural] = /^value_(float|int|string)(s?)$/.exec(name) ?? [];
  if (kind === "string") malformed("it holds strings, which are not supported");
  const numbers = numbersOf(given);
  if (
    !kind ||
    (!plural && numbers.length !== 1) ||
    (kind === "int" && numbers.some((number) => Number(number) % 1 !== 0))
  )
    malformed(`the attribute ${quote(name)} is not known, or holds the wrong kind of value`);
  const array = kind === "int" ? BigInt64Array.from(numbers, BigInt) : Float32Array.from(numbers, Number);
  const dataType = kind === "int" ? INT64 : FLOAT;
  return { dense: { dims: plural ? [array.length] : [], dataType, elements: new Uint8Array(array.buffer) } };
}
