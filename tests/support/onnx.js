// Short ways to write ONNX models in tests.
import { loadOnnx } from "smolder-tensor/onnx";
import { encodeModel } from "../../bench/peers/onnx-writer.js";
import { profile } from "./lib.js";

export * from "../../bench/peers/onnx-writer.js";

/** `node("y = Add a b")`. An input of "-" is left out, and an op type may start with its domain. */
export function node(text, attrs, name) {
  const [outputs, call] = text.split(" = ").map((side) => side.split(" "));
  const [, domain, op] = /^(?:(.*)\.)?(.*)$/.exec(call[0]);
  return { op, domain, outputs, inputs: call.slice(1).map((input) => (input === "-" ? "" : input)), attrs, name };
}

export const floats = (values, shape) => ({ data: Float32Array.from(values), shape });
export const longs = (values, shape) => ({ data: BigInt64Array.from(values, BigInt), shape });
export const bools = (values, shape) => ({ data: Uint8Array.from(values), shape, dtype: "bool" });

export const load = (model, settings) => loadOnnx(encodeModel(model), settings);

/** A model's outputs as arrays. */
export const valuesOf = (outputs) =>
  Object.fromEntries(
    Object.entries(outputs).map(([name, value]) => [
      name,
      Array.isArray(value) ? value.map((item) => item.toArray()) : value?.toArray(),
    ]),
  );

/** How often each op type runs in one call. */
export function nodesRun(model, feeds, settings) {
  const { ops } = profile(() => model.forward(feeds, settings));
  return Object.fromEntries(ops.filter(({ name }) => name !== "forward").map(({ name, calls }) => [name, calls]));
}

/** One of most things that a file can hold, for tests that damage it. */
export const variedModel = {
  inputs: { x: { shape: ["batch", 4] }, count: { dtype: "int64", shape: [] } },
  constants: {
    w: floats(
      Array.from({ length: 80 }, (_, i) => Math.sin(i)),
      [4, 20],
    ),
    bias: { values: floats([1, 2]), indices: longs([3, 7]), shape: [20] },
    half: { data: new Uint16Array(20).fill(0x3c00), dtype: "float16" },
    codes: { data: Uint8Array.of(0x21, 0xf8), shape: [4], dtype: "int4" },
    scale: floats([0.5], []),
    shape: longs([0, 5, -1]),
    zero: longs([0], []),
  },
  nodes: [
    node("offset = DequantizeLinear codes scale"),
    node("moved = Add x offset"),
    node("product = Gemm moved w bias", { alpha: 0.5 }),
    node("ones = Cast half", { to: 1 }),
    node("active = local.Scaled product ones", { slope: 0.25 }),
    node("sizes = Shape active"),
    node("rows = Gather sizes zero"),
    node("isEmpty = Equal rows zero"),
    node("chosen = If isEmpty", {
      then_branch: { nodes: [node("same = Identity active")], outputs: ["same"] },
      else_branch: { nodes: [node("soft = Softmax active", { axis: -1 })], outputs: ["soft"] },
    }),
    node("list = SplitToSequence chosen", { axis: 1 }),
    node("joined = ConcatFromSequence list", { axis: 1 }),
    node("cube = Reshape joined shape"),
    node("y = Transpose cube", { perm: [0, 2, 1] }),
    node("last totals = Scan scale x", {
      num_scan_inputs: 1,
      body: { inputs: ["sum", "row"], nodes: [node("next = Add sum row")], outputs: ["next", "next"] },
    }),
  ],
  functions: [
    {
      name: "Scaled",
      domain: "local",
      inputs: ["a", "b"],
      outputs: ["c"],
      attributeNames: ["slope"],
      nodes: [node("d = LeakyRelu a", { alpha: { reference: "slope" } }), node("c = Mul d b")],
    },
  ],
  outputs: ["y", "totals"],
};
