// Turns a model's names into values and its op types into operators, expands its local functions, and writes the
// graph that results.
import { FormatError } from "../core/errors.js";
import { malformed, quote } from "../io/refusal.js";
import { listed } from "../nn/state.js";
import { constantOf } from "./constant.js";
import { findDataType } from "./data-types.js";
import { Description, tooLarge, type Value } from "./description.js";
import { convertAttribute, findOperator, type Operator } from "./operators.js";
import { inRunningOrder, labelOf, subgraphsOf } from "./order.js";
import type {
  AttributeProto,
  FunctionProto,
  GraphProto,
  ModelProto,
  NodeProto,
  SparseTensorProto,
  TensorProto,
} from "./proto.js";
import { Scope } from "./scope.js";
import { domainOf, type ValueInfo, valueInfoOf, versionsOf } from "./signature.js";
import { denseProto, layoutOf } from "./tensors.js";

const NEWEST_OPSET = 29;
/** Subgraphs and calls of local functions count alike. */
export const MOST_NESTING = 32;
const MOST_NODES = 500_000;
/** The input whose declared type an operator must know. */
const PACKED_INPUTS = new Map([
  ["QuantizeLinear", 2],
  ["CastLike", 1],
  ["com.microsoft.GatherBlockQuantized", 0],
]);

export const tooDeep = (): never =>
  malformed(`subgraphs and functions are nested more than ${MOST_NESTING} deep, which is the limit`);

/** Where a node stands. */
interface Context {
  scope: Scope;
  opsets: Map<string, number>;
  /** In a function's body: the attributes of the call. */
  arguments?: Map<string, Bound>;
  /** Goes in front of the node's name in messages. */
  caller: string;
}

/** An attribute, and where it was written, which is where its subgraph finds outer names. */
type Bound = [attribute: AttributeProto, context: Context];

const functionId = (domain: string, name = "", overload = ""): string => JSON.stringify([domain, name, overload]);

/** Call its constructor inside a public call. */
export class Linker {
  readonly description = new Description();
  /** What the core's numbers for the names of nodes and weights stand for. */
  readonly names = [""];
  readonly inputs: ValueInfo[];
  readonly outputs: ValueInfo[];
  /** The trainable initializers. They follow `inputs` as inputs of the graph. */
  readonly parameters = new Map<TensorProto, Value>();
  /** The dense form of each sparse tensor. */
  readonly sparse = new Map<SparseTensorProto, TensorProto>();
  private readonly functions = new Map<string, FunctionProto>();
  private readonly expandedCounts = new Map<FunctionProto, number>();
  /** The nodes of each operator that is missing. */
  private readonly missing = new Map<string, string[]>();
  /** The first fault in a node. It waits, so that a list of missing operators comes before it. */
  private fault: string | undefined;
  private depth = 0;
  private nodeCount = 0;

  constructor(model: ModelProto, graph: GraphProto, isTrainable: boolean) {
    for (const each of model.functions ?? [])
      this.functions.set(functionId(domainOf(each), each.name, each.overload), each);
    if (isTrainable) this.findParameters(graph);
    const opsets = new Map(versionsOf(model.opsets));
    this.graph(graph, { scope: new Scope(), opsets, caller: "" }, Infinity);
    const missing = [...this.missing].map(([operator, nodes]) => `${operator}, in ${listed(nodes)}`);
    if (missing.length > 0) malformed(`the model needs operators that are not supported: ${missing.join("; ")}`);
    if (this.fault) malformed(this.fault);
    this.inputs = this.fedInputs(graph).map((input) => valueInfoOf(input, "input"));
    this.outputs = (graph.outputs ?? []).map((output) => valueInfoOf(output, "output"));
  }

  private dense(sparse: SparseTensorProto): TensorProto {
    const dense = this.sparse.get(sparse) ?? denseProto(sparse);
    this.sparse.set(sparse, dense);
    return dense;
  }

  private initializersOf({ initializers = [], sparseInitializers = [] }: GraphProto): TensorProto[] {
    return initializers.concat(sparseInitializers.map((sparse) => this.dense(sparse)));
  }

  /** Older files list their initializers as inputs too. */
  private fedInputs(graph: GraphProto) {
    const initialized = new Set(this.initializersOf(graph).map(({ name }) => name));
    return (graph.inputs ?? []).filter(({ name }) => !initialized.has(name));
  }

  private findParameters(graph: GraphProto): void {
    for (const proto of this.initializersOf(graph)) {
      if (!findDataType(proto.dataType)?.dtype.includes("float")) continue;
      // `Module.cast` may change its dtype, so only its shape is certain.
      this.parameters.set(proto, { shape: layoutOf(proto).shape });
    }
    for (const node of graph.nodes ?? []) for (const subgraph of subgraphsOf(node)) this.findParameters(subgraph);
  }

  private constant(proto: TensorProto, name = proto.name ?? ""): Value {
    return (
      this.parameters.get(proto) ?? { constant: proto, dataType: proto.dataType, nameIndex: this.names.push(name) - 1 }
    );
  }

  /** The declared shapes of the outputs from `firstFixed` on are relied on. */
  private graph(graph: GraphProto, outer: Context, firstFixed: number): void {
    const isMain = this.depth === 0;
    if (this.depth++ > MOST_NESTING) tooDeep();
    const scope = new Scope(outer.scope, graph, firstFixed);
    const inputs = (isMain ? this.fedInputs(graph) : (graph.inputs ?? [])).map((input) => scope.input(input, isMain));
    for (const proto of this.initializersOf(graph))
      if (isMain || !graph.inputs?.some(({ name }) => name === proto.name))
        scope.define(proto.name ?? "", this.constant(proto));
    this.description.values(isMain ? [...inputs, ...this.parameters.values()] : inputs);
    this.nodes(graph.nodes, { ...outer, scope }, this.description.put(0));
    const outputs = (graph.outputs ?? []).map(
      ({ name = "" }) =>
        scope.find(name, "an output of the graph is") ?? malformed("an output of the graph is left out"),
    );
    if (this.missing.size === 0) this.guarded("an output", () => this.description.values(outputs));
    this.depth--;
  }

  private guarded(label: string, step: () => void): void {
    try {
      step();
    } catch (error) {
      if (!(error instanceof FormatError) || this.description.isFull) throw error;
      this.fault ??= `${label}: ${error.message}`;
    }
  }

  /** `countPlace` is where the description counts the nodes of the graph that these end up in. */
  private nodes(nodes: NodeProto[] = [], context: Context, countPlace: number): void {
    for (const node of inRunningOrder(nodes)) {
      if (++this.nodeCount > MOST_NODES) tooLarge();
      const label = context.caller + labelOf(node);
      const { scope } = context;
      const inputs = (node.inputs ?? []).map((name) => scope.find(name, `${label} uses`));
      const outputNames = node.outputs ?? [];
      const attributes = boundAttributes(node, context);
      const domain = domainOf(node);
      const name = domain ? `${domain}.${node.opType}` : (node.opType ?? "");
      const version = versionFor(domain, context);
      const operator = node.overload ? undefined : findOperator(name, version);
      const body = operator ? undefined : this.functions.get(functionId(domain, node.opType, node.overload));
      let outputs: (Value | undefined)[] = outputNames.map((output) => (output ? scope.declared(output) : undefined));
      if (body) {
        outputs = this.call(body, inputs, attributes, { ...context, caller: `in ${labelOf(node)}, ` }, countPlace);
        if (outputs.length < outputNames.length) malformed(`${label} has more outputs than its function`);
      } else if (name === "Constant") {
        this.guarded(label, () => {
          const { dense, sparse = {} } = constantOf([...attributes].map(([key, [given]]) => [key, given]));
          outputs = [this.constant(dense ?? this.dense(sparse), outputNames[0])];
        });
      } else if (operator) {
        // An integer of 4 or 2 bits is held in a byte, so its type must come another way.
        const packed = inputs[PACKED_INPUTS.get(name) ?? -1]?.dataType;
        if (packed && (findDataType(packed)?.bits ?? 8) < 8)
          attributes.set("output_dtype", [{ numbers: [packed] }, context]);
        this.description.increment(countPlace);
        for (const word of [operator.address, version, this.names.push(label) - 1]) this.description.put(word);
        this.guarded(label, () => this.description.values(inputs));
        this.description.values(outputs);
        this.attributes(operator, attributes, label, name);
      } else {
        const id = `${name.slice(0, 200)} (version ${version})`;
        if (!this.missing.has(id)) this.missing.set(id, []);
        this.missing.get(id)?.push(quote(node.name || outputNames[0]));
        for (const [{ graph }, home] of attributes.values()) if (graph) this.graph(graph, home, Infinity);
      }
      for (const [index, output] of outputNames.entries()) if (output) scope.define(output, outputs[index]);
    }
  }

  private attributes(operator: Operator, attributes: Map<string, Bound>, label: string, opType: string): void {
    const { description } = this;
    description.put(attributes.size);
    for (const [name, [given, home]] of attributes) {
      this.guarded(label, () => {
        const { key, numbers, text, tensor, graph } = convertAttribute(operator, name, given);
        description.put(key);
        description.list(numbers);
        description.list(text);
        description.tensor(tensor);
        description.put(graph ? 1 : 0);
        if (!graph !== !given.graph) malformed(`the attribute ${name} must not hold a graph`);
      });
      // What a loop stacks has one shape in every iteration, which tells the result's shape if there are none.
      const firstStacked =
        opType === "Scan" ? 0 : opType === "Loop" ? (given.graph?.inputs?.length ?? 0) - 1 : Infinity;
      if (given.graph) this.graph(given.graph, home, firstStacked);
    }
  }

  /** How many nodes a call stands for, so that too many are refused before any is written. */
  private expandedCount(body: FunctionProto, depth = 0): number {
    if (depth > MOST_NESTING) tooDeep();
    const countOf = (nodes: NodeProto[] = []): number =>
      nodes.reduce((sum, node) => {
        const callee = this.functions.get(functionId(domainOf(node), node.opType, node.overload));
        const inner = subgraphsOf(node).reduce((total, graph) => total + countOf(graph.nodes), 0);
        return sum + 1 + inner + (callee ? this.expandedCount(callee, depth + 1) : 0);
      }, 0);
    const count = this.expandedCounts.get(body) ?? countOf(body.nodes);
    this.expandedCounts.set(body, count);
    return count;
  }

  private call(
    body: FunctionProto,
    inputs: (Value | undefined)[],
    attributes: Map<string, Bound>,
    outer: Context,
    countPlace: number,
  ): (Value | undefined)[] {
    if (this.depth++ > MOST_NESTING) tooDeep();
    if (this.nodeCount + this.expandedCount(body) > MOST_NODES) tooLarge();
    const { defaults = [], attributeNames = [], inputs: inputNames = [], outputs = [] } = body;
    this.nodeCount += (inputNames.length + outputs.length + defaults.length + attributeNames.length) / 8;
    const scope = new Scope();
    const context: Context = {
      ...outer,
      scope,
      opsets: new Map([...outer.opsets, ...versionsOf(body.opsets)]),
      arguments: undefined,
    };
    const known = new Set([...attributeNames, ...defaults.map(({ name }) => name)]);
    for (const name of attributes.keys())
      if (!known.has(name)) this.fault ??= `${outer.caller}the attribute ${quote(name)} is not known`;
    if (inputs.length > inputNames.length) malformed(`${outer.caller}there are more inputs than the function takes`);
    const given = new Map([
      ...defaults.map((each): [string, Bound] => [each.name ?? "", [each, context]]),
      ...attributes,
    ]);
    for (const [index, name] of inputNames.entries()) scope.define(name, inputs[index]);
    this.nodes(body.nodes, { ...context, arguments: given }, countPlace);
    this.depth--;
    return outputs.map((name) => scope.find(name, `${outer.caller}an output of the function is`));
  }
}

/** A node's attributes by name. A reference to one that the call does not give is left out. */
function boundAttributes({ attributes = [] }: NodeProto, context: Context): Map<string, Bound> {
  const bound = new Map<string, Bound>();
  for (const attribute of attributes) {
    const value: Bound | undefined = attribute.reference
      ? context.arguments?.get(attribute.reference)
      : [attribute, context];
    if (value) bound.set(attribute.name ?? "", value);
  }
  return bound;
}

function versionFor(domain: string, { opsets }: Context): number {
  const version = opsets.get(domain);
  if (domain) return Math.min(Math.max(version ?? 1, 1), NEWEST_OPSET);
  if (version === undefined || version < 1) malformed("the file names no opset, so it is truncated or damaged");
  if (version > NEWEST_OPSET)
    malformed(`the model uses opset ${version}, and the newest that is supported is ${NEWEST_OPSET}`);
  return version;
}
