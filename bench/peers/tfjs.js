// TensorFlow.js, wasm backend. Inputs are resident and images are NHWC. The backend caches
// XNNPACK's packed right-hand side per tensor, so every 2-D matmul here gets pre-packed weights.
import { makeInputs, permuted } from "../lib/inputs.js";

let tf;
let load;

/** It has threads only in a browser. */
export async function setup({ threads, host }) {
  load = host.load;
  tf = await load("@tensorflow/tfjs-core");
  const wasm = await load("@tensorflow/tfjs-backend-wasm");
  tf.enableProdMode();
  // It uses at most half of the cores that are reported.
  if (host.urlOf) Object.defineProperty(navigator, "hardwareConcurrency", { value: 2 * threads });
  wasm.setThreadsCount(threads);
  if (threads === 1) tf.env().set("WASM_HAS_MULTITHREAD_SUPPORT", false);
  if (host.urlOf) wasm.setWasmPaths(host.urlOf("@tensorflow/tfjs-backend-wasm/dist/"));
  if (!(await tf.setBackend("wasm"))) throw new Error("the tfjs wasm backend did not start");
  return { threads: wasm.getThreadsCount() };
}

// Only 2-D matmuls reach XNNPACK, so splitting a batch can beat the batched op.
export function variants(w) {
  if (w.op === "matmulTransposed") return ["flag", "copy"];
  if (w.op === "attention" || (w.op === "matmul" && w.shapes[0].length > 2)) return ["batched", "split"];
  if (w.op === "matmul" || w.op === "conv2d") return ["plain", "fused"];
}

const IMAGE_OPS = ["conv2d", "maxPool", "maxPoolIndices", "avgPool"];
const toNhwc = ({ shape, data }) =>
  permuted({ shape: shape.length === 3 ? [shape[0], shape[1], 1, shape[2]] : shape, data }, [0, 2, 3, 1]);

function poolArgs({ shapes: [x], attrs: { kernel, stride, pad } }) {
  if (x.length === 4) return [kernel, stride, pad, "floor"];
  return [
    [1, kernel],
    [1, stride],
    [
      [0, 0],
      [0, 0],
      [pad, pad],
      [0, 0],
    ],
  ];
}

/** Applies f to each matrix of equally batched tensors and stacks the results. */
function perMatrix(f, ...tensors) {
  const parts = tensors.map((t) => tf.unstack(tf.reshape(t, [-1, ...t.shape.slice(-2)])));
  return tf.stack(parts[0].map((_, i) => f(...parts.map((p) => p[i]))));
}

// Marks an op that makes temporaries. Single ops skip tidy() and its cost.
const tidied =
  (f) =>
  (...args) =>
    tf.tidy(() => f(...args));

const ops = {
  matmul: (_w, variant) =>
    ({
      split: tidied((a, b) => perMatrix(tf.matMul, a, b)),
      fused: (a, b) => tf.fused.matMul({ a, b }),
    })[variant] ?? tf.matMul,
  conv2d({ attrs: { stride, pad, groups } }, variant) {
    const name = groups > 1 ? "depthwiseConv2d" : "conv2d";
    if (variant === "fused")
      return (x, filter) => tf.fused[name]({ x, filter, strides: stride, pad, dimRoundingMode: "floor" });
    return (x, filter) => tf[name](x, filter, stride, pad, "NHWC", 1, "floor");
  },
  maxPool: (w) => (x) => tf.maxPool(x, ...poolArgs(w)),
  // Fails the check in 4.22.0: a window of only negative values gives 1.18e-38.
  maxPoolIndices: (w) => (x) => Object.values(tf.maxPoolWithArgmax(x, ...poolArgs(w))),
  avgPool: (w) => (x) => tf.avgPool(x, ...poolArgs(w)),
  matmulTransposed: (_w, variant) =>
    variant === "flag" ? (a, b) => tf.matMul(a, b, false, true) : tidied((a, b) => tf.matMul(a, tf.transpose(b))),
  addTransposed: () => tidied((a, b) => tf.add(a, tf.transpose(b))),
  expStepped: () => tidied((x) => tf.exp(tf.stridedSlice(x, [0, 0], x.shape, [1, 2]))),
  add: () => tf.add,
  sub: () => tf.sub,
  pow: () => tf.pow,
  exp: () => tf.exp,
  tanh: () => tf.tanh,
  gelu: () => tidied((x) => tf.mul(tf.mul(x, 0.5), tf.add(tf.erf(tf.mul(x, Math.SQRT1_2)), 1))),
  permute: (w) => (x) => tf.transpose(x, w.attrs.perm),
  sum: (w) => (x) => tf.sum(x, w.attrs.axis),
  max: (w) => (x) => tf.max(x, w.attrs.axis),
  argmax: (w) => (x) => tf.argMax(x, w.attrs.axis),
  softmax: () => tf.softmax,
  layerNorm: (w) =>
    tidied((x, gain, bias) => {
      const centred = tf.sub(x, tf.mean(x, 1, true));
      const inverse = tf.rsqrt(tf.add(tf.mean(tf.square(centred), 1, true), w.attrs.epsilon));
      return tf.add(tf.mul(tf.mul(centred, inverse), gain), bias);
    }),
  topk: (w) => (x) => Object.values(tf.topk(x, w.attrs.k)),
  sort: () => tidied((x) => tf.neg(tf.topk(tf.neg(x), x.shape[1]).values)), // tfjs has no sort.
  attention(w, variant) {
    const attend = (q, kT, v) => tf.matMul(tf.softmax(tf.matMul(q, kT)), v);
    return tidied((q, k, v) => {
      const args = [tf.mul(q, w.attrs.scale), tf.transpose(k, [0, 1, 3, 2]), v];
      return variant === "split" ? perMatrix(attend, ...args) : attend(...args);
    });
  },
};

export async function prepare(w, variant = variants(w)?.[0]) {
  if (w.op === "trainMlp") return prepareTraining(w);
  if (!ops[w.op]) return null;
  const isImage = IMAGE_OPS.includes(w.op);
  const host = makeInputs(w);
  if (isImage) host[0] = toNhwc(host[0]);
  if (w.op === "conv2d") host[1] = permuted(host[1], w.attrs.groups > 1 ? [2, 3, 0, 1] : [2, 3, 1, 0]);
  const inputs = host.map((t) => tf.tensor(t.data, t.shape));
  const op = ops[w.op](w, variant);
  const upload = (t, i) => (w.constants.includes(i) ? inputs[i] : tf.tensor(t.data, t.shape));
  return {
    roundTrip: () => tf.tidy(() => void op(...host.map(upload)).dataSync()),
    run() {
      const result = op(...inputs);
      if (Array.isArray(result)) tf.dispose(result);
      else result.dispose();
    },
    read() {
      const results = [op(...inputs)].flat();
      const arrays = results.map((t) =>
        isImage ? permuted({ shape: t.shape, data: t.dataSync() }, [0, 3, 1, 2]).data : t.dataSync(),
      );
      tf.dispose(results);
      if (w.op === "maxPoolIndices") arrays[1] = arrays[1].map((flat) => Math.floor(flat / w.shapes[0][1]));
      return arrays;
    },
    dispose: () => tf.dispose(inputs),
  };
}

/** The wasm backend has no gradient for a convolution's filter, so it cannot train the CNN. */
async function prepareTraining(w) {
  await load("@tensorflow/tfjs-layers"); // Registers the gradients, which tfjs-core's Node bundle leaves out.
  const { rate, beta1, beta2, epsilon } = w.attrs;
  const [x, labels, ...initial] = makeInputs(w).map((t) => tf.tensor(t.data, t.shape));
  const params = initial.map((t) => tf.variable(t));
  const [w1, b1, w2, b2] = params;
  const adam = tf.train.adam(rate, beta1, beta2, epsilon);
  const step = () =>
    adam.minimize(
      () => {
        const hidden = tf.fused.matMul({ a: x, b: w1, bias: b1, activation: "relu" });
        return tf.losses.softmaxCrossEntropy(labels, tf.fused.matMul({ a: hidden, b: w2, bias: b2 }));
      },
      true,
      params,
    );
  const losses = Array.from({ length: w.outShape[0] }, () => tf.tidy(() => step().dataSync()[0]));
  return {
    run: () => step().dispose(),
    read: () => [losses],
    dispose() {
      adam.dispose();
      tf.dispose([x, labels, initial, params]);
    },
  };
}
