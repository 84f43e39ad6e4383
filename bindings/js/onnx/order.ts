// Puts nodes in an order in which they can run. Most files have them so already, but ONNX Runtime does not insist.
import { malformed } from "../io/refusal.js";
import { Label } from "./label.js";
import type { GraphProto, NodeProto } from "./proto.js";

export const subgraphsOf = ({ attributes = [] }: NodeProto): GraphProto[] =>
  attributes.flatMap(({ graph }) => graph ?? []);

const outerNames = new WeakMap<GraphProto, string[]>();

/** The names that a subgraph takes from the graphs around it. */
function outerNamesOf(graph: GraphProto): string[] {
  let names = outerNames.get(graph);
  if (names) return names;
  const { nodes = [], inputs = [], outputs = [], initializers = [], sparseInitializers = [] } = graph;
  const used = new Set([...nodes.flatMap(namesUsedBy), ...outputs.map(({ name = "" }) => name)]);
  for (const { name = "" } of [...inputs, ...initializers, ...sparseInitializers.map(({ values = {} }) => values)])
    used.delete(name);
  for (const node of nodes) for (const name of node.outputs ?? []) used.delete(name);
  names = [...used];
  outerNames.set(graph, names);
  return names;
}

function namesUsedBy(node: NodeProto): string[] {
  const { inputs = [], attributes } = node;
  return attributes?.some(({ graph }) => graph) ? inputs.concat(...subgraphsOf(node).map(outerNamesOf)) : inputs;
}

/** Keeps the file's order as far as it can. */
export function inRunningOrder(nodes: readonly NodeProto[]): readonly NodeProto[] {
  const producers = new Map<string, NodeProto>();
  let isOrdered = true;
  for (let place = nodes.length - 1; place >= 0; place--) {
    const node = nodes[place];
    node.outputs?.forEach((name) => void (name && producers.set(name, node)));
    isOrdered &&= !namesUsedBy(node).some((name) => producers.has(name));
  }
  if (isOrdered) return nodes;
  const ordered = new Set<NodeProto>();
  const entered = new Set<NodeProto>();
  // A stack of its own, since a chain of nodes can be longer than JavaScript's is deep.
  const path: { node: NodeProto; names: string[]; next: number }[] = [];
  const enter = (node: NodeProto | undefined) => {
    if (!node || ordered.has(node)) return;
    if (entered.has(node)) malformed(`the graph has a cycle, through ${new Label(node)}`);
    entered.add(node);
    path.push({ node, names: namesUsedBy(node), next: 0 });
  };
  for (const node of nodes) {
    for (enter(node); path.length > 0; ) {
      const top = path[path.length - 1];
      if (top.next < top.names.length) {
        enter(producers.get(top.names[top.next++]));
      } else {
        ordered.add(top.node);
        path.pop();
      }
    }
  }
  return [...ordered];
}
