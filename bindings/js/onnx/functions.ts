// A model's local functions.
import { MOST_NESTING, tooDeep } from "./limits.js";
import { subgraphsOf } from "./order.js";
import type { FunctionProto, NodeProto } from "./proto.js";
import { domainOf } from "./signature.js";

const idOf = (domain: string, name = "", overload = ""): string => JSON.stringify([domain, name, overload]);

export class Functions {
  private readonly bodies = new Map<string, FunctionProto>();
  private readonly counts = new Map<FunctionProto, number>();

  constructor(bodies: FunctionProto[] = []) {
    for (const body of bodies) this.bodies.set(idOf(domainOf(body), body.name, body.overload), body);
  }

  calledBy(node: NodeProto): FunctionProto | undefined {
    return this.bodies.size > 0 ? this.bodies.get(idOf(domainOf(node), node.opType, node.overload)) : undefined;
  }

  /** How many nodes a call stands for, so that too many are refused before any is written. */
  nodeCountOf(body: FunctionProto, depth = 0): number {
    if (depth > MOST_NESTING) tooDeep();
    const countOf = (nodes: NodeProto[] = []): number =>
      nodes.reduce((sum, node) => {
        const callee = this.calledBy(node);
        const inner = subgraphsOf(node).reduce((total, graph) => total + countOf(graph.nodes), 0);
        return sum + 1 + inner + (callee ? this.nodeCountOf(callee, depth + 1) : 0);
      }, 0);
    const count = this.counts.get(body) ?? countOf(body.nodes);
    this.counts.set(body, count);
    return count;
  }
}
