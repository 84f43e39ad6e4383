// Just enough protobuf to write an ONNX model. Field numbers are those of onnx.proto.

const concat = (parts) => {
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
const int = (field, value) => concat([varint(field << 3), varint(value)]);
const float = (field, value) => concat([varint((field << 3) | 5), rawBytes(Float32Array.of(value))]);
const text = (field, value) => message(field, new TextEncoder().encode(value));
function message(field, ...parts) {
  const body = concat(parts);
  return concat([varint((field << 3) | 2), varint(body.length), body]);
}

const ELEMENT_TYPE = { Float32Array: 1, Uint8Array: 2, Int8Array: 3, BigInt64Array: 7 };
const elementType = (data) => ELEMENT_TYPE[data.constructor.name];

/** Integers become INT, arrays INTS and other numbers FLOAT. */
function attribute([name, value]) {
  if (Array.isArray(value)) return message(5, text(1, name), ...value.map((v) => int(8, v)), int(20, 7));
  if (Number.isInteger(value)) return message(5, text(1, name), int(3, value), int(20, 2));
  return message(5, text(1, name), float(2, value), int(20, 1));
}

const node = ({ op, inputs, outputs, attrs = {}, domain = "" }) =>
  message(
    1,
    ...inputs.map((name) => text(1, name)),
    ...outputs.map((name) => text(2, name)),
    text(4, op),
    ...Object.entries(attrs).map(attribute),
    text(7, domain),
  );

const initializer = ([name, { shape, data }]) =>
  message(5, ...shape.map((d) => int(1, d)), int(2, elementType(data)), text(8, name), message(9, rawBytes(data)));

const input = ([name, { shape, data }]) =>
  message(
    11,
    text(1, name),
    message(2, message(1, int(1, elementType(data)), message(2, ...shape.map((d) => message(1, int(1, d)))))),
  );

/** `inputs` and `constants` map names to {shape, data}. Output types are left to inference. */
export function encodeModel({ nodes, inputs, constants, outputs, opset }) {
  return concat([
    int(1, 10),
    message(
      7,
      ...nodes.map(node),
      text(2, "workload"),
      ...Object.entries(constants).map(initializer),
      ...Object.entries(inputs).map(input),
      ...outputs.map((name) => message(12, text(1, name))),
    ),
    message(8, text(1, ""), int(2, opset)),
    message(8, text(1, "com.microsoft"), int(2, 1)),
  ]);
}
