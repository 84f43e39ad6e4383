import { quote } from "../io/refusal.js";
import type { NodeProto } from "./proto.js";

/** What messages call a node. Few are ever read, so the text is put together only then. */
export class Label {
  /** Many exporters name only a node's outputs. */
  readonly name: string;
  private readonly isNamed: boolean;
  private readonly opType: string | undefined;

  /** `caller` is the node whose function this one is in. */
  constructor(
    node: NodeProto,
    private readonly caller?: Label,
  ) {
    this.name = node.name || (node.outputs?.[0] ?? "");
    this.isNamed = Boolean(node.name);
    this.opType = node.opType;
  }

  toString(): string {
    const own = `${this.isNamed ? "node" : "the node that gives"} ${quote(this.name)} (${this.opType?.slice(0, 100)})`;
    return this.caller ? `${own} in ${this.caller}` : own;
  }
}

/** What the core's numbers for nodes and weights stand for. */
export type Names = (Label | string)[];
