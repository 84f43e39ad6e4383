// Checks a user's arguments and turns them into what bindings/embind/bind.h takes. In all of these, `null`
// and `undefined` mean the default, and with no default the argument is required.
import { handleList, writeList } from "./area.js";
import { DTYPES, PLAIN_DTYPES, type PlainDType } from "./dtype.js";
import { ArgumentError, DTypeError, ShapeError } from "./errors.js";
import { handle, isTensor, Tensor } from "./tensor.js";
import { refuse } from "./wasm.js";
import type { Handle, HandleList, Int, List, Real, Wire } from "./wire.js";

/** A value that may be left out. */
export type Optional<T> = T | null | undefined;

/** An options object: each of them, and the whole, may be left out. */
export type Options<T> = Optional<{ [Key in keyof T]?: Optional<T[Key]> }>;

/** One value, which takes the dtype of the tensor beside it. */
export type Scalar = number | bigint | boolean;

/** A tensor, or one value for every element. */
export type Operand = Tensor | Scalar;

/** A dim or several. Negative ones count from the end. */
export type Dims = number | readonly number[];

export function describe(value: unknown): string {
  if (isTensor(value)) return "a tensor";
  if (Array.isArray(value)) return "an array";
  if (typeof value === "string") return JSON.stringify(value.slice(0, 40));
  if (typeof value === "function") return "a function";
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "object" || value === null) return String(value);
  if (isPlainObject(value)) return "an object";
  return foreignKind(value) ?? `a ${value.constructor?.name}`;
}

/** The mark of this copy's modules: where one, which is a proxy, keeps the object behind it. */
export const FIELDS = Symbol("fields");

/** A property that tells what an object is. It asks first, since a proxy may make up or refuse one that is missing. */
export const markOf = (value: object, key: symbol): unknown => (key in value ? Reflect.get(value, key) : undefined);

/** Describes what is tagged as a tensor or a module, but is not one of ours. */
export function foreignKind(value: object): string | undefined {
  const tag = markOf(value, Symbol.toStringTag);
  const isForeign = tag === "Tensor" ? !isTensor(value) : tag === "Module" && "forward" in value && !(FIELDS in value);
  if (!isForeign || isPlainObject(value)) return undefined;
  if (value instanceof Tensor) return "a proxy of a tensor; keep tensors out of reactive wrappers";
  return `a ${tag} from another copy of smolder-tensor; install and bundle only one (see npm ls smolder-tensor)`;
}

export function expected(name: string, kind: string, value: unknown): never {
  return refuse(ArgumentError, `${name} must be ${kind}, but got ${describe(value)}`);
}

/** Also true of one from another realm, as under a test runner. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

const NO_OPTIONS = Object.freeze({});

export function options<T extends object>(value: Optional<T>, known: readonly (keyof T & string)[]): Partial<T> {
  if (value == null) return NO_OPTIONS;
  if (!isPlainObject(value)) expected("the options", `an object such as { ${known.join(", ")} }`, value);
  for (const key in value) {
    if (!known.includes(key as keyof T & string))
      refuse(ArgumentError, `unknown option "${key}"; the options are ${known.join(", ")}`);
  }
  return value;
}

export function integer(value: unknown, name: string, fallback?: number): Int {
  const given = value ?? fallback;
  if (typeof given === "number" && (given | 0) === given) return given;
  return expected(name, Number.isInteger(given) ? "smaller than 2^31" : "a whole number", value);
}

/** Any number but NaN. */
export function real(value: unknown, name: string, fallback?: number): Real {
  const given = value ?? fallback;
  return typeof given === "number" && !Number.isNaN(given) ? given : expected(name, "a number", value);
}

export const optionalInteger = (value: unknown, name: string): Int => (value == null ? NaN : integer(value, name));
export const optionalReal = (value: unknown, name: string): Real => (value == null ? NaN : real(value, name));

export function flag(value: unknown, name: string, fallback = false): Int {
  const given = value ?? fallback;
  return typeof given === "boolean" ? +given : expected(name, "true or false", value);
}

/** The position of a word among `words`. The first is the default. */
export function choice(value: unknown, name: string, words: readonly string[]): Int {
  const index = words.indexOf((value ?? words[0]) as string);
  return index >= 0 ? index : expected(name, `one of "${words.join('", "')}"`, value);
}

/** The value of an enum of the core that a word stands for. The first is the default. */
export const enumerator = <Code>(value: unknown, name: string, codes: Record<string, Code>): Code =>
  Object.values(codes)[choice(value, name, Object.keys(codes))];

export function dtypeCode(value: unknown, fallback?: PlainDType): Wire<"DType"> {
  const index = DTYPES.indexOf((value ?? fallback) as PlainDType);
  if (index >= 0 && DTYPES[index][0] !== "q") return index;
  const hint = index >= 0 ? "; quantize() makes that one" : "";
  return refuse(DTypeError, `dtype must be one of ${PLAIN_DTYPES.join(", ")}, but got ${describe(value)}${hint}`);
}

export function wholeNumbers(value: unknown, name: string): number[] {
  if (!Array.isArray(value)) expected(name, "an array of whole numbers", value);
  for (let i = 0; i < value.length; i++)
    if (typeof value[i] !== "number" || (value[i] | 0) !== value[i]) integer(value[i], `each of ${name}`);
  return value;
}

export const integerList = (value: unknown, name: string): List => writeList(wholeNumbers(value, name));

export function shapeList(value: unknown, name = "shape"): List {
  if (Array.isArray(value) && value.some((size) => typeof size === "number" && size >= 2 ** 31)) {
    refuse(
      ShapeError,
      `${name} [${value.map(describe).join(", ")}] is too large; a tensor has fewer than 2^31 elements`,
    );
  }
  return integerList(value, name);
}

/** One whole number or several, as a list. */
export const dimList = (value: unknown, name: string): List =>
  Array.isArray(value) ? integerList(value, name) : writeList([integer(value, name)]);

export const optionalDimList = (value: unknown, name = "dims"): List => (value == null ? 0 : dimList(value, name));

export function requireTensor(value: unknown, name: string): Tensor {
  if (isTensor(value)) return value;
  const isData = Array.isArray(value) || ArrayBuffer.isView(value);
  return expected(name, isData ? "a tensor (make one with tensor(data))" : "a tensor", value);
}

export const tensorHandle = (value: unknown, name: string): Handle => handle(requireTensor(value, name));
export const optionalHandle = (value: unknown, name: string): Handle => (value == null ? 0 : tensorHandle(value, name));

export function tensorList(value: unknown, name: string): HandleList {
  if (!Array.isArray(value)) expected(name, "an array of tensors", value);
  return handleList(Array.from(value, (item) => tensorHandle(item, `each of ${name}`)));
}

const [BOOL, UINT64, INT64, FLOAT64] = (["bool", "uint64", "int64", "float64"] as const).map((dtype) =>
  DTYPES.indexOf(dtype),
);

/** Reused, since a new list of a whole number and a fraction takes the engine longer than a small op takes. */
const numberList = [FLOAT64, Number.NaN];

/** A weak scalar. */
export function scalar(value: unknown, name: string, kind = "a number"): Handle {
  if (typeof value === "number") {
    numberList[1] = value;
    return -1 - writeList(numberList);
  }
  if (typeof value === "boolean") return -1 - writeList([BOOL, 0, +value]);
  if (typeof value !== "bigint") return expected(name, kind, value);
  const isSigned = BigInt.asIntN(64, value) === value;
  const bits = BigInt.asUintN(64, value);
  if (!isSigned && bits !== value) refuse(DTypeError, `${name} is ${value}, which does not fit in 64 bits`);
  return -1 - writeList([isSigned ? INT64 : UINT64, Number(bits >> 32n), Number(bits & 0xffffffffn)]);
}

/** A tensor or a weak scalar. */
export function operand(value: unknown, name = "other"): Handle {
  if (isTensor(value)) return handle(value);
  return typeof value === "object" && value !== null
    ? tensorHandle(value, name)
    : scalar(value, name, "a tensor or a number");
}

export const optionalOperand = (value: unknown, name: string): Handle => (value == null ? 0 : operand(value, name));
