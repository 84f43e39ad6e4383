// Just enough protobuf to write an ONNX model. Field numbers are those of onnx.proto.

export const concat = (parts) => {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
};

function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Uint8Array.of(...bytes, Number(rest));
}
const rawBytes = (array) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
export const int = (field, value) => concat([varint(field << 3), varint(value)]);
const float = (field, value) => concat([varint((field << 3) | 5), rawBytes(Float32Array.of(value))]);
export const text = (field, value) => message(field, new TextEncoder().encode(value));
export function message(field, ...parts) {
  const body = concat(parts.flat());
  return concat([varint((field << 3) | 2), varint(body.length), body]);
}

// biome-ignore format: a table
export const DATA_TYPES = {
  float32: 1, uint8: 2, int8: 3, uint16: 4, int16: 5, int32: 6, int64: 7, string: 8, bool: 9, float16: 10, float64: 11,
  uint32: 12, uint64: 13, bfloat16: 16, uint4: 21, int4: 22, uint2: 25, int2: 26,
};

const dataTypeOf = ({ dtype, data }) =>
  DATA_TYPES[dtype ?? data?.constructor.name.replace(/Big|Array/g, "").toLowerCase() ?? "float32"] ?? dtype;
const entries = (field, object = {}) =>
  Object.entries(object).map(([key, value]) => message(field, text(1, key), text(2, String(value))));

/**
 * `data` is a typed array, which tells the type unless there is a `dtype`. In its place, `external` has the entries
 * of external data, or `fields` has encoded fields.
 */
function tensor(field, name, value) {
  const { data, shape = [data.length], external, fields = [] } = value;
  const stored = external ? [...entries(13, external), int(14, 1)] : data ? [message(9, rawBytes(data))] : [];
  return message(
    field,
    shape.map((size) => int(1, size)),
    int(2, dataTypeOf(value)),
    text(8, name),
    stored,
    fields,
  );
}

const sparse = (field, name, { values, indices, shape }) =>
  message(
    field,
    tensor(1, name, values),
    tensor(2, "", indices),
    shape.map((size) => int(3, size)),
  );

/** Whole numbers become INT or INTS, so a whole FLOAT is written `{ float: 1 }`. A graph is one with `nodes`. */
function attributeValue(value) {
  const isWhole = (number) => typeof number === "bigint" || Number.isInteger(number);
  if (typeof value === "string") return [text(4, value), int(20, 3)];
  if (isWhole(value)) return [int(3, value), int(20, 2)];
  if (typeof value === "number" || "float" in value) return [float(2, value.float ?? value), int(20, 1)];
  if (value.reference) return [text(21, value.reference)];
  if (value.nodes) return [graph(6, value), int(20, 5)];
  if (value.indices) return [sparse(22, "", value), int(20, 11)];
  if (!Array.isArray(value)) return [tensor(5, "", value), int(20, 4)];
  if (value.every(isWhole)) return [...value.map((item) => int(8, item)), int(20, 7)];
  if (typeof value[0] === "string") return [...value.map((item) => text(9, item)), int(20, 8)];
  return [...value.map((item) => float(7, item)), int(20, 6)];
}

const attributes = (field, attrs = {}) =>
  Object.entries(attrs).map(([name, value]) => message(field, text(1, name), attributeValue(value)));
const texts = (field, names = []) => names.map((name) => text(field, name));

const node = (field, { op, inputs, outputs, attrs, domain = "", name = "" }) =>
  message(
    field,
    texts(1, inputs),
    texts(2, outputs),
    text(3, name),
    text(4, op),
    attributes(5, attrs),
    text(7, domain),
  );

/** A dim is a number or a name. `{ sequence }` and `{ optional }` hold another type. */
function type(field, value) {
  if (value.sequence || value.optional)
    return message(field, message(value.sequence ? 4 : 9, type(1, value.sequence ?? value.optional)));
  const dims = value.shape?.map((size) => message(1, typeof size === "string" ? text(2, size) : int(1, size)));
  return message(field, message(1, int(1, dataTypeOf(value)), dims ? message(2, dims) : []));
}

/** A list of names, or types by name. */
const valueInfos = (field, values = []) =>
  Array.isArray(values)
    ? values.map((name) => message(field, text(1, name)))
    : Object.entries(values).map(([name, value]) => message(field, text(1, name), type(2, value)));

const graph = (field, { nodes, inputs, constants = {}, outputs, valueInfo }) =>
  message(
    field,
    nodes.map((each) => node(1, each)),
    text(2, "graph"),
    Object.entries(constants).map(([name, value]) =>
      value.indices ? sparse(15, name, value) : tensor(5, name, value),
    ),
    valueInfos(11, inputs),
    valueInfos(12, outputs),
    valueInfos(13, valueInfo),
  );

const opsets = (field, opset, domains) =>
  ["", ...domains].map((domain) => message(field, text(1, domain), int(2, domain ? 1 : opset)));

/**
 * A graph is `{ nodes, inputs, constants, outputs }`, and a node `{ op, inputs, outputs, attrs, domain, name }`.
 * A function is `{ name, domain, inputs, outputs, nodes, attributeNames, defaults, opset }`.
 */
export function encodeModel({ opset = 21, functions = [], metadata, ...main }) {
  const domains = new Set(["com.microsoft", ...functions.map(({ domain }) => domain)]);
  const localFunction = (each) =>
    message(
      25,
      text(1, each.name),
      texts(4, each.inputs),
      texts(5, each.outputs),
      texts(6, each.attributeNames),
      each.nodes.map((inner) => node(7, inner)),
      opsets(9, each.opset ?? opset, domains),
      text(10, each.domain),
      attributes(11, each.defaults),
    );
  return concat([
    int(1, 10),
    graph(7, main),
    ...opsets(8, opset, domains),
    ...entries(14, metadata),
    ...functions.map(localFunction),
  ]);
}
