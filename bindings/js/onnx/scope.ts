// The names of one graph or function body, and what its file declares of them.
import { malformed, quote } from "../io/refusal.js";
import { findDataType } from "./data-types.js";
import type { Value } from "./description.js";
import type { Label } from "./label.js";
import type { GraphProto, TypeProto, ValueInfoProto } from "./proto.js";

/** How much of a declared shape is relied on. */
type Trust = "nothing" | "rank" | "sizes";

const MOST_RANK = 8;

function valueOfType(type: TypeProto | undefined, trust: Trust): Value {
  const { dataType, shape } = type?.tensor ?? {};
  const dims = shape && (shape.dims ?? []);
  const sizes = dims?.map(({ size = -1 }) => (trust === "sizes" && size >= 0 && size < 2 ** 31 ? size : -1));
  const isKnown = trust !== "nothing" && sizes && sizes.length <= MOST_RANK;
  return { dataType, dtype: findDataType(dataType)?.dtype, shape: isKnown ? sizes : undefined };
}

export class Scope {
  private readonly values = new Map<string, Value | undefined>();
  private readonly types = new Map<string | undefined, [TypeProto | undefined, Trust]>();

  /**
   * Feeds are checked against their shapes, and nothing else is. Other sizes are often left over from before a
   * model's inputs were made dynamic, and some writers give no dims where they mean an unknown rank.
   */
  constructor(
    private readonly outer?: Scope,
    { outputs = [], valueInfo = [] }: GraphProto = {},
    firstFixedOutput = Infinity,
  ) {
    const hasDims = (type: TypeProto | undefined) => type?.tensor?.shape?.dims !== undefined;
    for (const { name, type } of valueInfo) this.types.set(name, [type, hasDims(type) ? "rank" : "nothing"]);
    for (const [index, { name, type }] of outputs.entries())
      this.types.set(name, [type, index >= firstFixedOutput && hasDims(type) ? "sizes" : "nothing"]);
  }

  /** A new value, for a node's output. */
  declared(name: string): Value {
    const known = this.types.get(name);
    return known ? valueOfType(known[0], known[1]) : {};
  }

  /** Defines an input of the graph. `isFed` tells one that a user gives. */
  input({ name = "", type }: ValueInfoProto, isFed: boolean): Value {
    const value = valueOfType(type, isFed ? "sizes" : "nothing");
    this.define(name, value);
    return value;
  }

  /** With no value, the name stands for an input that a function's caller has left out. */
  define(name: string, value: Value | undefined): void {
    if (this.values.has(name)) malformed(`the name ${quote(name)} is defined twice`);
    this.values.set(name, value);
  }

  /** Undefined for an input that is left out. `user` is named if nothing defines the name. */
  find(name: string, user: Label | string): Value | undefined {
    if (!name) return undefined;
    if (this.values.has(name)) return this.values.get(name);
    return this.outer ? this.outer.find(name, user) : malformed(`${user} uses ${quote(name)}, which nothing defines`);
  }
}
