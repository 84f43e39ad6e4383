// The core's operators, and the attributes that each declares: see src/graph/operator.h.
import { ATTRIBUTES_OFFSET } from "#boundary";
import { writeList } from "../core/area.js";
import { core, numberFrom } from "../core/wasm.js";
import { malformed, quote } from "../io/refusal.js";
import { textAt } from "./listener.js";
import type { AttributeProto } from "./proto.js";

interface Declaration {
  key: number;
  /** "" for numbers, "=" for words, "$" for text, "@" for a tensor and "{" for a graph. */
  mark: string;
  words: string[];
}

export interface Operator {
  address: number;
  attributes: Map<string, Declaration>;
}

const MOST_NAME_LENGTH = 100;
const encoder = new TextEncoder();
const found = new Map<string, Operator>();

/** As `Key` in src/graph/key.h. */
const keyOf = (name: string): number =>
  encoder.encode(name).reduce((hash, byte) => Math.imul(hash ^ byte, 16777619), 2166136261) >>> 0;

/** Call it inside a public call. */
export function findOperator(name: string, version: number): Operator | undefined {
  const id = `${version} ${name}`;
  if (!found.has(id) && name.length <= MOST_NAME_LENGTH) {
    const address = numberFrom(core.onnxOperator(writeList(encoder.encode(name)), version));
    if (address === 0) return undefined;
    const attributes = new Map<string, Declaration>();
    const declared = textAt(core.HEAPU32[(address + ATTRIBUTES_OFFSET) / 4]);
    for (const [, attribute, mark, words] of declared.matchAll(/(\w+)([=$@{]?)(\S*)/g))
      attributes.set(attribute, { key: keyOf(attribute), mark, words: words.toLowerCase().split("|") });
    found.set(id, { address, attributes });
  }
  return found.get(id);
}

/** An attribute as the core takes it. */
export interface Attribute extends Pick<AttributeProto, "numbers" | "tensor" | "graph"> {
  key: number;
  text?: Uint8Array;
}

/** The values of `AttributeProto.AttributeType`. */
const [FLOAT, INT, STRING] = [1, 2, 3];

/** The numbers of an attribute. Some writers leave out a single value that is 0. */
export const numbersOf = ({ numbers, type }: AttributeProto): (number | bigint)[] =>
  numbers ?? (type === FLOAT || type === INT ? [0] : []);

/** Refuses an attribute that the operator does not know, or that holds another kind of value than it declares. */
export function convertAttribute(operator: Operator, name: string, given: AttributeProto): Attribute {
  const { key, mark, words } = operator.attributes.get(name) ?? malformed(`the attribute ${quote(name)} is not known`);
  const { tensor, graph, texts = given.type === STRING ? [""] : [] } = given;
  const wrongKind = (kind: string) => malformed(`the attribute ${name} must hold ${kind}`);
  if (mark === "@") return { key, tensor: tensor ?? wrongKind("a tensor") };
  if (mark === "{") return { key, graph: graph ?? wrongKind("a graph") };
  if (mark === "$") return { key, text: encoder.encode(texts.length === 1 ? texts[0] : wrongKind("a string")) };
  if (tensor || graph || given.sparse || (mark ? given.numbers : texts.length > 0))
    wrongKind(mark ? "words" : "numbers");
  if (!mark) return { key, numbers: numbersOf(given) };
  // Exporters differ in how they spell the names of activations, and some write an empty word for the default.
  const numbers = texts.map((text) => (text === "" ? 0 : words.indexOf(text.toLowerCase())));
  if (numbers.includes(-1))
    malformed(`the attribute ${name} is ${quote(texts[numbers.indexOf(-1)])}, but must be one of ${words.join(", ")}`);
  return { key, numbers };
}
