// The parts of onnx.proto that a model needs in order to run. Any field may be missing from a file.
import type { Fields, Schema } from "./protobuf.js";
import type { Elements, Layout } from "./tensors.js";

export interface Entry {
  key?: string;
  value?: string;
}

export interface TensorProto {
  name?: string;
  dims?: number[];
  dataType?: number;
  /** `raw_data`, `float_data` or `double_data`, which are all little-endian elements. */
  bytes?: Uint8Array[];
  /** `int32_data`, `int64_data` or `uint64_data`. */
  varints?: Uint8Array[];
  externalData?: Entry[];
  dataLocation?: number;
  /** Takes the place of `bytes` and `varints`, once they have been read. */
  elements?: Elements;
  /** Its checked shape and type, once the whole message has been read. */
  layout?: Layout;
}

export interface SparseTensorProto {
  values?: TensorProto;
  indices?: TensorProto;
  dims?: number[];
}

export interface TypeProto {
  tensor?: { dataType?: number; shape?: { dims?: { size?: number; name?: string }[] } };
  sequence?: { item?: TypeProto };
  optional?: { item?: TypeProto };
  /** A map, a sparse tensor or an opaque type. */
  other?: object;
}

export interface ValueInfoProto {
  name?: string;
  type?: TypeProto;
}

export interface AttributeProto {
  name?: string;
  /** In a function's body: the attribute of the calling node that this one stands for. */
  reference?: string;
  type?: number;
  numbers?: (number | bigint)[];
  texts?: string[];
  tensor?: TensorProto;
  sparse?: SparseTensorProto;
  graph?: GraphProto;
}

export interface NodeProto {
  inputs?: string[];
  outputs?: string[];
  name?: string;
  opType?: string;
  domain?: string;
  overload?: string;
  attributes?: AttributeProto[];
}

export interface GraphProto {
  nodes?: NodeProto[];
  name?: string;
  description?: string;
  initializers?: TensorProto[];
  sparseInitializers?: SparseTensorProto[];
  inputs?: ValueInfoProto[];
  outputs?: ValueInfoProto[];
  valueInfo?: ValueInfoProto[];
}

export interface Opset {
  domain?: string;
  version?: number;
}

export interface FunctionProto {
  name?: string;
  domain?: string;
  overload?: string;
  inputs?: string[];
  outputs?: string[];
  attributeNames?: string[];
  defaults?: AttributeProto[];
  nodes?: NodeProto[];
  opsets?: Opset[];
}

export interface ModelProto {
  irVersion?: number;
  producerName?: string;
  producerVersion?: string;
  domain?: string;
  modelVersion?: number;
  description?: string;
  graph?: GraphProto;
  opsets?: Opset[];
  properties?: Entry[];
  functions?: FunctionProto[];
}

const message = (fields: Fields): Schema => ({ fields });

/** The schema of a model, whose tensors are handled as they arrive by `tensorHooks`. */
export function modelSchema(tensorHooks: Omit<Schema, "fields">): Schema {
  const entry = message({ 1: ["key", "string"], 2: ["value", "string"] });
  const opset = message({ 1: ["domain", "string"], 2: ["version", "int"] });
  const tensor: Schema = {
    ...tensorHooks,
    fields: {
      1: ["dims", "int", true],
      2: ["dataType", "int"],
      4: ["bytes", "chunks"],
      5: ["varints", "chunks"],
      7: ["varints", "chunks"],
      8: ["name", "string"],
      9: ["bytes", "chunks"],
      10: ["bytes", "chunks"],
      11: ["varints", "chunks"],
      13: ["externalData", entry, true],
      14: ["dataLocation", "int"],
    },
  };
  const sparse = message({ 1: ["values", tensor], 2: ["indices", tensor], 3: ["dims", "int", true] });
  const type = message({});
  const shape = message({ 1: ["dims", message({ 1: ["size", "int"], 2: ["name", "string"] }), true] });
  const holder = message({ 1: ["item", type] });
  type.fields = {
    1: ["tensor", message({ 1: ["dataType", "int"], 2: ["shape", shape] })],
    4: ["sequence", holder],
    5: ["other", message({})],
    7: ["other", message({})],
    8: ["other", message({})],
    9: ["optional", holder],
  };
  const valueInfo = message({ 1: ["name", "string"], 2: ["type", type] });
  const graph = message({});
  const attribute = message({
    1: ["name", "string"],
    2: ["numbers", "float", true],
    3: ["numbers", "long", true],
    4: ["texts", "string", true],
    5: ["tensor", tensor],
    6: ["graph", graph],
    7: ["numbers", "float", true],
    8: ["numbers", "long", true],
    9: ["texts", "string", true],
    20: ["type", "int"],
    21: ["reference", "string"],
    22: ["sparse", sparse],
  });
  const node = message({
    1: ["inputs", "string", true],
    2: ["outputs", "string", true],
    3: ["name", "string"],
    4: ["opType", "string"],
    5: ["attributes", attribute, true],
    7: ["domain", "string"],
    8: ["overload", "string"],
  });
  graph.fields = {
    1: ["nodes", node, true],
    2: ["name", "string"],
    5: ["initializers", tensor, true],
    10: ["description", "string"],
    11: ["inputs", valueInfo, true],
    12: ["outputs", valueInfo, true],
    13: ["valueInfo", valueInfo, true],
    15: ["sparseInitializers", sparse, true],
  };
  const localFunction = message({
    1: ["name", "string"],
    4: ["inputs", "string", true],
    5: ["outputs", "string", true],
    6: ["attributeNames", "string", true],
    7: ["nodes", node, true],
    9: ["opsets", opset, true],
    10: ["domain", "string"],
    11: ["defaults", attribute, true],
    13: ["overload", "string"],
  });
  return message({
    1: ["irVersion", "int"],
    2: ["producerName", "string"],
    3: ["producerVersion", "string"],
    4: ["domain", "string"],
    5: ["modelVersion", "int"],
    6: ["description", "string"],
    7: ["graph", graph],
    8: ["opsets", opset, true],
    14: ["properties", entry, true],
    25: ["functions", localFunction, true],
  });
}
