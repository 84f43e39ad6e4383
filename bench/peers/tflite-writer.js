// Writes TensorFlow Lite models. Fields go by their positions in the tables of its schema.fbs.

/** Each operator's code, and the place of its options in their union. */
const OPERATORS = {
  add: [0, 11],
  avgPool: [1, 5],
  conv: [3, 1],
  depthwise: [4, 2],
  fullyConnected: [9, 8],
  maxPool: [17, 5],
  softmax: [25, 9],
  tanh: [28],
  transpose: [39],
  mean: [40, 27],
  sub: [41, 28],
  exp: [47],
  pad: [34],
  padWith: [60],
  sum: [74, 27],
  pow: [78],
  max: [82, 27],
  batchMatmul: [126, 101],
  gelu: [150],
};
const TYPES = { Float32Array: 0, Int32Array: 2, Int8Array: 9 };
const SCHEMA_VERSION = 3;
const LAST_BYTE_CODE = 127;

/** Scalar fields other than int32. A function is a field that writes what it points to. */
export const byte = (value) => ({ add: "addFieldInt8", value });
export const float = (value) => ({ add: "addFieldFloat32", value });

const table =
  (...fields) =>
  (builder) => {
    const written = fields.map((field) => {
      if (typeof field === "function") return { add: "addFieldOffset", value: field(builder) };
      return typeof field === "number" ? { add: "addFieldInt32", value: field } : field;
    });
    builder.startObject(fields.length);
    for (const [slot, field] of written.entries()) if (field) builder[field.add](slot, field.value, null);
    return builder.endObject();
  };

/** Aligned for vector loads, and with the 16 bytes after it that XNNPACK may read. */
const vector =
  (array, length = array.length) =>
  (builder) => {
    builder.prep(16, array.byteLength + 16);
    builder.pad(16);
    builder.startVector(1, array.byteLength, 16);
    for (const value of new Uint8Array(array.buffer, array.byteOffset, array.byteLength).toReversed())
      builder.writeInt8(value);
    builder.writeInt32(length);
    return builder.offset();
  };

const ints = (values) => vector(Int32Array.from(values));
const text = (value) => (builder) => builder.createString(value);

const tables = (items) => (builder) => {
  const offsets = items.map((item) => item(builder));
  builder.startVector(4, offsets.length, 4);
  for (const offset of offsets.toReversed()) builder.addOffset(offset);
  return builder.endVector();
};

/** One graph. A tensor is its index. */
export class Model {
  #tensors = [];
  #buffers = [table()];
  #operators = [];
  #inputs = [];

  #tensor(shape, { data, scales } = {}) {
    if (data) this.#buffers.push(table(vector(data, data.byteLength)));
    const type = byte(data ? TYPES[data.constructor.name] : TYPES.Float32Array);
    const quantization = scales && table(null, null, vector(scales), vector(new BigInt64Array(scales.length)));
    const name = text(`t${this.#tensors.length}`);
    return this.#tensors.push(table(ints(shape), type, data ? this.#buffers.length - 1 : 0, name, quantization)) - 1;
  }

  input(shape) {
    this.#inputs.push(this.#tensor(shape));
    return this.#inputs.at(-1);
  }

  /** With `scales`, `data` holds symmetric codes, and each index of the first dim has a scale. */
  constant({ shape, data, scales }) {
    return this.#tensor(shape, { data, scales });
  }

  integers(values, shape = [values.length]) {
    return this.constant({ shape, data: Int32Array.from(values) });
  }

  /** Gives the output, which is float32 of `shape`. */
  apply(name, inputs, shape, ...options) {
    const [code, kind] = OPERATORS[name];
    const output = this.#tensor(shape);
    const fields = [this.#operators.length, ints(inputs), ints([output])];
    this.#operators.push({ code, write: table(...fields, ...(kind ? [byte(kind), table(...options)] : [])) });
    return output;
  }

  /** `builder` is a new one of the flatbuffers package. */
  encode(builder, output) {
    const codes = this.#operators.map(({ code }) => table(byte(Math.min(code, LAST_BYTE_CODE)), null, 1, code));
    const operators = tables(this.#operators.map(({ write }) => write));
    const graph = table(tables(this.#tensors), ints(this.#inputs), ints([output]), operators, text("main"));
    builder.finish(table(SCHEMA_VERSION, tables(codes), tables([graph]), null, tables(this.#buffers))(builder), "TFL3");
    return builder.asUint8Array();
  }
}
