// Turns a model's names into values and its op types into operators, expands its local functions, and writes the
// graph that results.
import { malformed, quote } from "../io/refusal.js";
import { constantOf } from "./constant.js";
import { findDataType } from "./data-types.js";
import { Description, type Value } from "./description.js";
import { Faults } from "./faults.js";
import { Functions } from "./functions.js";
import { Label, type Names } from "./label.js";
import { MOST_NESTING, MOST_NODES, NEWEST_OPSET, tooDeep, tooLarge } from "./limits.js";
import { convertAttribute, findOperator, type Operator } from "./operators.js";
import { inRunningOrder, subgraphsOf } from "./order.js";
import type {
  AttributeProto,
  FunctionProto,
  GraphProto,
  ModelProto,
  NodeProto,
  SparseTensorProto,
  TensorProto,
  ValueInfoProto,
} from "./proto.js";
import { Scope } from "./scope.js";
import { domainOf, type ValueInfo, valueInfoOf, versionsOf } from "./signature.js";
import { denseProto, layoutOf } from "./tensors.js";

/** Before it, every initializer had to be listed as an input. */
const FIRST_IR_WITH_DEFAULTS = 4;
/** Some exporters still list them all. Those are weights, and must be constants for the passes to work on. */
const MOST_DEFAULTS = 8;
/** The input whose declared type an operator must know. */
const PACKED_INPUTS = new Map([
  ["QuantizeLinear", 2],
  ["CastLike", 1],
  ["com.microsoft.GatherBlockQuantized", 0],
]);

/** Where a node stands. */
interface Context {
  scope: Scope;
  opsets: Map<string, number>;
  /** In a function's body: the attributes of the call. */
  arguments?: Map<string, Bound>;
  caller?: Label;
}

/** An attribute, and where it was written, which is where its subgraph finds outer names. */
interface Bound {
  given: AttributeProto;
  home: Context;
}

/** Call its constructor inside a public call. */
export class Linker {
  readonly description = new Description();
  readonly names: Names = [""];
  readonly inputs: ValueInfo[];
  readonly outputs: ValueInfo[];
  /** Inputs that may be fed, by the initializers that stand in for them. They follow `inputs` in the graph. */
  readonly defaults = new Map<TensorProto, ValueInfoProto>();
  /** The trainable initializers, which are the graph's last inputs. */
  readonly parameters = new Map<TensorProto, Value>();
  /** The dense form of each sparse tensor. */
  readonly sparse = new Map<SparseTensorProto, TensorProto>();
  private readonly functions: Functions;
  private readonly faults = new Faults();
  private depth = 0;
  private nodeCount = 0;

  constructor(model: ModelProto, graph: GraphProto, isTrainable: boolean) {
    this.functions = new Functions(model.functions);
    if (isTrainable) this.findParameters(graph);
    if ((model.irVersion ?? 0) >= FIRST_IR_WITH_DEFAULTS) this.findDefaults(graph);
    const opsets = new Map(versionsOf(model.opsets));
    this.graph(graph, { scope: new Scope(), opsets }, Infinity);
    this.faults.refuseIfAny();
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

  private fedInputs(graph: GraphProto) {
    const initialized = new Set(this.initializersOf(graph).map(({ name }) => name));
    return (graph.inputs ?? []).filter(({ name }) => !initialized.has(name));
  }

  private findDefaults(graph: GraphProto): void {
    const inputs = new Map(graph.inputs?.map((input) => [input.name, input]));
    const listed = this.initializersOf(graph).filter(({ name }) => inputs.has(name));
    for (const proto of listed.length <= MOST_DEFAULTS ? listed : [])
      if (!this.parameters.has(proto)) this.defaults.set(proto, inputs.get(proto.name) ?? {});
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
    const declared = isMain ? [...this.fedInputs(graph), ...this.defaults.values()] : (graph.inputs ?? []);
    const inputs = declared.map((input) => scope.input(input, isMain));
    const given = new Set(declared.map(({ name }) => name));
    for (const proto of this.initializersOf(graph))
      if (!given.has(proto.name)) scope.define(proto.name ?? "", this.constant(proto));
    this.description.values(isMain ? [...inputs, ...this.parameters.values()] : inputs);
    this.nodes(graph.nodes, { ...outer, scope }, this.description.put(0));
    const outputs = (graph.outputs ?? []).map(({ name = "" }) => scope.find(name, "the list of outputs"));
    if (outputs.includes(undefined)) this.faults.add("the list of outputs", "one is left out");
    this.faults.attempt("the list of outputs", () => this.description.values(outputs));
    this.depth--;
  }

  /** `countPlace` is where the description counts the nodes of the graph that these end up in. */
  private nodes(nodes: NodeProto[] = [], context: Context, countPlace: number): void {
    for (const node of inRunningOrder(nodes)) {
      if (++this.nodeCount > MOST_NODES || this.description.isFull) tooLarge();
      const outputs = this.node(node, context, countPlace);
      node.outputs?.forEach((name, index) => void (name && context.scope.define(name, outputs[index])));
    }
  }

  private node(node: NodeProto, context: Context, countPlace: number): (Value | undefined)[] {
    const { description, faults } = this;
    const { scope } = context;
    const label = new Label(node, context.caller);
    const inputs = (node.inputs ?? []).map((name) => scope.find(name, label));
    const outputs = (node.outputs ?? []).map((name) => (name ? scope.declared(name) : undefined));
    const attributes = boundAttributes(node, context);
    const domain = domainOf(node);
    const opType = domain ? `${domain}.${node.opType}` : (node.opType ?? "");
    if (opType === "Constant") {
      faults.attempt(label, () => {
        if (attributes.size !== 1) malformed(`it must have one attribute, but has ${attributes.size}`);
        attributes.forEach(({ given }, name) => {
          const { dense, sparse = {} } = constantOf(name, given);
          outputs[0] = this.constant(dense ?? this.dense(sparse), node.outputs?.[0]);
        });
      });
      return outputs;
    }
    const version = versionFor(domain, context);
    const operator = node.overload ? undefined : findOperator(opType, version);
    if (!operator) {
      const body = this.functions.calledBy(node);
      if (body && outputs.length > (body.outputs?.length ?? 0))
        malformed(`${label} has more outputs than its function`);
      if (body) return this.call(body, inputs, attributes, { ...context, caller: label }, countPlace);
      faults.addMissing(opType, version, label);
      for (const { given, home } of attributes.values()) if (given.graph) this.graph(given.graph, home, Infinity);
      return outputs;
    }
    // An integer of 4 or 2 bits is held in a byte, so its type must come another way.
    const packedInput = PACKED_INPUTS.get(opType);
    const packed = packedInput !== undefined && inputs[packedInput]?.dataType;
    if (packed && (findDataType(packed)?.bits ?? 8) < 8)
      attributes.set("output_dtype", { given: { numbers: [packed] }, home: context });
    description.increment(countPlace);
    description.put(operator.address);
    description.put(version);
    description.put(this.names.push(label) - 1);
    faults.attempt(label, () => description.values(inputs));
    description.values(outputs);
    this.attributes(operator, attributes, label, opType);
    return outputs;
  }

  private attributes(operator: Operator, attributes: Map<string, Bound>, label: Label, opType: string): void {
    const { description } = this;
    description.put(attributes.size);
    attributes.forEach(({ given, home }, name) => {
      this.faults.attempt(label, () => {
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
    });
  }

  private call(
    body: FunctionProto,
    inputs: (Value | undefined)[],
    attributes: Map<string, Bound>,
    outer: Context & { caller: Label },
    countPlace: number,
  ): (Value | undefined)[] {
    if (this.depth++ > MOST_NESTING) tooDeep();
    if (this.nodeCount + this.functions.nodeCountOf(body) > MOST_NODES) tooLarge();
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
      if (!known.has(name)) this.faults.add(outer.caller, `the attribute ${quote(name)} is not known`);
    if (inputs.length > inputNames.length) malformed(`${outer.caller} has more inputs than its function`);
    const given = new Map([
      ...defaults.map((each): [string, Bound] => [each.name ?? "", { given: each, home: context }]),
      ...attributes,
    ]);
    for (const [index, name] of inputNames.entries()) scope.define(name, inputs[index]);
    this.nodes(body.nodes, { ...context, arguments: given }, countPlace);
    this.depth--;
    return outputs.map((name) => scope.find(name, outer.caller));
  }
}

/** A node's attributes by name. A reference to one that the call does not give is left out. */
function boundAttributes({ attributes = [] }: NodeProto, context: Context): Map<string, Bound> {
  const bound = new Map<string, Bound>();
  for (const attribute of attributes) {
    const value: Bound | undefined = attribute.reference
      ? context.arguments?.get(attribute.reference)
      : { given: attribute, home: context };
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
