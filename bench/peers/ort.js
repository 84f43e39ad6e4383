// onnxruntime-web, wasm provider. Its API has no resident CPU tensors: every run() copies inputs
// into the wasm heap and outputs back. kernelMs() gives the time without those copies.

import { makeInputs, permuted } from "../lib/inputs.js";
import { encodeModel } from "./onnx-writer.js";

let ort;
let printedBy;

export async function setup({ threads, host }) {
  ort = await host.load("onnxruntime-web/wasm");
  printedBy = host.printedBy;
  ort.env.wasm.numThreads = threads;
  ort.env.wasm.wasmPaths = host.urlOf?.("onnxruntime-web/dist/");
  ort.env.logLevel = "error";
  return { threads };
}

export const variants = (w) =>
  ({
    maxPool: w.shapes[0].length === 3 ? ["1d", "as2d"] : undefined,
    matmulInt8: ["s8", "u8"],
    matmulQ4: ["accuracy0", "accuracy4"],
    attention: ["composed", "MultiHeadAttention", "Attention23"],
  })[w.op];

const MICROSOFT = "com.microsoft";
const int64 = (...values) => ({ shape: [values.length], data: BigInt64Array.from(values, BigInt) });
const single = (op, inputs, attrs, rest = {}) => ({
  nodes: [{ op, inputs, attrs, outputs: rest.outputs ?? ["y"], domain: rest.domain }],
  ...rest,
});

function windowAttrs({ shapes: [x], attrs: { kernel, stride, pad } }) {
  const rank = x.length - 2;
  return { kernel_shape: Array(rank).fill(kernel), strides: Array(rank).fill(stride), pads: Array(2 * rank).fill(pad) };
}

// Workload inputs are named a, b, c. `constants` adds or replaces initializers, `feeds` replaces
// run-time inputs, and `finish` converts outputs to the layout of workloads.js.
const graphs = {
  matmul: () => single("MatMul", ["a", "b"]),
  matmulInt8(_w, [, { shape, codes, scales }], variant) {
    const [Codes, zero] = variant === "u8" ? [Uint8Array, 128] : [Int8Array, 0];
    const constants = {
      b: { shape, data: Codes.from(codes, (c) => c + zero) },
      scales: { shape: [shape[1]], data: scales },
      zero: { shape: [], data: Codes.of(zero) },
    };
    return single("DynamicQuantizeMatMul", ["a", "b", "scales", "zero"], {}, { domain: MICROSOFT, constants });
  },
  matmulQ4(
    _w,
    [
      ,
      {
        shape: [K, N],
        codes,
        scales,
        block,
      },
    ],
    variant,
  ) {
    const packed = new Uint8Array((N * K) / 2);
    for (let n = 0; n < N; n++) {
      for (let k = 0; k < K; k++) packed[(n * K + k) >> 1] |= (codes[k * N + n] + 8) << (4 * (k & 1));
    }
    const constants = {
      b: { shape: [N, K / block, block / 2], data: packed },
      scales: { shape: [N, K / block], data: scales },
    };
    const attrs = { K, N, bits: 4, block_size: block, accuracy_level: variant === "accuracy4" ? 4 : 0 };
    return single("MatMulNBits", ["a", "b", "scales"], attrs, { domain: MICROSOFT, constants });
  },
  conv2d: (w) => single("Conv", ["a", "b"], { ...windowAttrs(w), group: w.attrs.groups }),
  maxPool(w, [{ shape, data }], variant) {
    if (variant !== "as2d") return single("MaxPool", ["a"], windowAttrs(w));
    const { kernel, stride, pad } = w.attrs; // Only 2-D pooling has a vector kernel.
    return single(
      "MaxPool",
      ["a"],
      { kernel_shape: [1, kernel], strides: [1, stride], pads: [0, pad, 0, pad] },
      { feeds: { a: { shape: [shape[0], shape[1], 1, shape[2]], data } } },
    );
  },
  maxPoolIndices: (w) =>
    single("MaxPool", ["a"], windowAttrs(w), {
      outputs: ["y", "i"],
      finish: ([y, i]) => [y, i.map((flat) => flat % BigInt(w.shapes[0].at(-1)))],
    }),
  avgPool: (w) => single("AveragePool", ["a"], windowAttrs(w)),
  matmulTransposed: () => single("Gemm", ["a", "b"], { transB: 1 }),
  addTransposed: () => ({
    nodes: [
      { op: "Transpose", inputs: ["b"], outputs: ["t"] },
      { op: "Add", inputs: ["a", "t"], outputs: ["y"] },
    ],
  }),
  expStepped: (w) => ({
    nodes: [
      { op: "Slice", inputs: ["a", "start", "end", "axis", "step"], outputs: ["t"] },
      { op: "Exp", inputs: ["t"], outputs: ["y"] },
    ],
    constants: { start: int64(0), end: int64(w.shapes[0][1]), axis: int64(1), step: int64(2) },
  }),
  add: () => single("Add", ["a", "b"]),
  sub: () => single("Sub", ["a", "b"]),
  pow: () => single("Pow", ["a", "b"]),
  exp: () => single("Exp", ["a"]),
  tanh: () => single("Tanh", ["a"]),
  gelu: () => single("Gelu", ["a"]),
  permute: (w) => single("Transpose", ["a"], { perm: w.attrs.perm }),
  sum: ({ attrs: { axis } }) =>
    single(
      "ReduceSum",
      ["a", "axes"],
      { keepdims: 0 },
      { constants: { axes: axis === undefined ? int64(0, 1) : int64(axis) } },
    ),
  max: (w) => single("ReduceMax", ["a", "axes"], { keepdims: 0 }, { constants: { axes: int64(w.attrs.axis) } }),
  argmax: (w) => single("ArgMax", ["a"], { axis: w.attrs.axis, keepdims: 0 }),
  softmax: () => single("Softmax", ["a"]),
  layerNorm: (w) => single("LayerNormalization", ["a", "b", "c"], { epsilon: w.attrs.epsilon }),
  topk: (w) => single("TopK", ["a", "k"], {}, { outputs: ["y", "i"], constants: { k: int64(w.attrs.k) } }),
  sort: (w) => ({
    // ONNX has no Sort; a full-length TopK is the usual export.
    nodes: [{ op: "TopK", inputs: ["a", "k"], outputs: ["y", "i"], attrs: { largest: 0 } }],
    constants: { k: int64(w.shapes[0].at(-1)) },
  }),
  attention(w, [q], variant) {
    const [batch, heads, tokens, dim] = q.shape;
    if (variant === "Attention23") return single("Attention", ["a", "b", "c"], {}, { opset: 23 });
    if (variant === "MultiHeadAttention") {
      return single(
        "MultiHeadAttention",
        ["a", "b", "c"],
        { num_heads: heads },
        {
          domain: MICROSOFT,
          feeds: { a: { shape: [batch, tokens, heads * dim], data: permuted(q, [0, 2, 1, 3]).data } },
          finish: ([data]) => [permuted({ shape: [batch, tokens, heads, dim], data }, [0, 2, 1, 3]).data],
        },
      );
    }
    return {
      nodes: [
        {
          op: "FusedMatMul",
          domain: MICROSOFT,
          inputs: ["a", "b"],
          outputs: ["scores"],
          attrs: { transB: 1, alpha: w.attrs.scale },
        },
        { op: "Softmax", inputs: ["scores"], outputs: ["weights"] },
        { op: "MatMul", inputs: ["weights", "c"], outputs: ["y"] },
      ],
    };
  },
};

export async function prepare(w, variant = variants(w)?.[0]) {
  if (!graphs[w.op]) return null;
  const tensors = makeInputs(w);
  const graph = graphs[w.op](w, tensors, variant);
  const { nodes, outputs = ["y"], opset = 21, finish = (arrays) => arrays } = graph;
  const named = (isConstant) =>
    Object.fromEntries(tensors.flatMap((t, i) => (w.constants.includes(i) === isConstant ? [["abc"[i], t]] : [])));
  const inputs = { ...named(false), ...graph.feeds };
  const model = encodeModel({ nodes, inputs, constants: { ...named(true), ...graph.constants }, outputs, opset });
  const open = (extra) =>
    ort.InferenceSession.create(model, {
      executionProviders: ["wasm"],
      graphOptimizationLevel: "all",
      enableCpuMemArena: true,
      enableMemPattern: true,
      ...extra,
    });
  const feeds = Object.fromEntries(Object.entries(inputs).map(([name, t]) => [name, new ort.Tensor(t.data, t.shape)]));
  const session = await open();
  return {
    run: () => session.run(feeds),
    roundTrip: () => session.run(feeds),
    async read() {
      const result = await session.run(feeds);
      return finish(outputs.map((name) => result[name].data));
    },
    /** Least total operator time over `runs` runs, by ORT's own profiler (1 µs resolution). */
    async kernelMs(runs) {
      const profiled = await open({ enableProfiling: true });
      for (let i = 0; i < runs; i++) await profiled.run(feeds);
      const totals = [0];
      for (const event of JSON.parse(printedBy(() => profiled.endProfiling()))) {
        if (event.name.endsWith("_kernel_time")) totals[totals.length - 1] += event.dur;
        if (event.name === "model_run") totals.push(0);
      }
      await profiled.release();
      return Math.min(...totals.slice(0, -1)) / 1000;
    },
    dispose: () => session.release(),
  };
}
