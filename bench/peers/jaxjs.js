// jax-js on its wasm device: every op under jit, inputs resident, blockUntilReady after each call.
import { makeInputs, numel, permuted } from "../lib/inputs.js";

let jax, np, lax, nn;

/** It starts a worker for each core that `navigator` reports, if a global Worker exists. */
export async function setup({ threads, host }) {
  globalThis.Worker = threads > 1 ? host.Worker : undefined;
  Object.defineProperty(globalThis, "navigator", { value: { hardwareConcurrency: threads, userAgent: "" } });
  jax = await host.load("@jax-js/jax");
  ({ numpy: np, lax, nn } = jax);
  await jax.init("wasm");
  jax.defaultDevice("wasm");
  return { threads };
}

export function variants(w) {
  if (w.op === "matmul" && w.constants.length) return ["kn", "nk"]; // Layout of the weight.
  if (w.op === "conv2d" && w.shapes[0][0] > 1) return ["conv", "pad-first"];
  if (w.op === "conv2d") return ["conv", w.attrs.groups > 1 ? "pad-first" : w.attrs.kernel === 1 ? "matmul" : "im2col"];
  if (w.op.startsWith("maxPool")) return ["fused", "pad-first"];
  if (w.op === "attention") return ["composed", "dotProductAttention"];
  if (w.op === "sum" && w.attrs.axis === undefined) return ["direct", "two-stage"];
}

const upload = ({ shape, data }) => np.array(data, { shape });

/** Pads the spatial axes. np.pad only writes zeros, so a constant mask supplies any other fill. */
function padder({ shapes: [shape], attrs: { pad } }, fill) {
  const spatial = shape.slice(2);
  const border = spatial.map(() => [pad, pad]);
  const withZeros = (x) => np.pad(x, [[0, 0], [0, 0], ...border]);
  return fill === 0 ? withZeros : (x) => np.where(np.pad(np.ones(spatial), border).greater(0), withZeros(x), fill);
}

function windows({ shapes: [shape], attrs: { kernel, stride } }, reduce) {
  const rank = shape.length - 2;
  return (x) => lax.reduceWindow(x, reduce, Array(rank).fill(kernel), Array(rank).fill(stride));
}

const paddedPool = (w, variant, pool) =>
  variant === "pad-first" ? [padder(w, -Infinity), pool] : (x) => pool(padder(w, -Infinity)(x));

// An op is one function, or a list of stages jitted apart to keep them from fusing.
// Each stage replaces the first input; the last stage also gets the other inputs.
const ops = {
  matmul: (_w, variant) => (variant === "nk" ? (a, b) => np.matmul(a, b.transpose()) : np.matmul),
  conv2d(w, variant) {
    const {
      attrs: { stride, pad, groups },
      outShape,
    } = w;
    const [filters, depth] = [w.shapes[1][0], numel(w.shapes[1].slice(1))];
    const conv = (p) => (x, f) =>
      lax.convGeneralDilated(
        x,
        f,
        [stride, stride],
        [
          [p, p],
          [p, p],
        ],
        { featureGroupCount: groups },
      );
    const im2col = (x) =>
      windows(
        w,
        (patch) => patch,
      )(x)
        .transpose([0, 1, 4, 5, 2, 3])
        .reshape([depth, -1]);
    const matmul = (x, f) => np.matmul(f.reshape([filters, depth]), x.reshape([depth, -1])).reshape(outShape);
    return { conv: conv(pad), matmul, "pad-first": [padder(w, 0), conv(0)], im2col: [padder(w, 0), im2col, matmul] }[
      variant
    ];
  },
  maxPool: (w, variant) => paddedPool(w, variant, windows(w, np.max)),
  maxPoolIndices: (w, variant) =>
    paddedPool(w, variant, (x) => {
      const starts = np.arange(w.outShape[2]).mul(w.attrs.stride).sub(w.attrs.pad);
      return [windows(w, np.max)(x.ref), windows(w, np.argmax)(x).add(starts)];
    }),
  avgPool: (w) => windows(w, np.mean),
  matmulTransposed: () => (a, b) => np.matmul(a, b.transpose()),
  addTransposed: () => (a, b) => a.add(b.transpose()),
  expStepped:
    ({ outShape }) =>
    (x) =>
      np.exp(x.reshape([...outShape, 2]).slice([], [], 0)),
  add: () => np.add,
  sub: () => np.subtract,
  pow: () => np.power,
  exp: () => np.exp,
  tanh: () => np.tanh,
  gelu: () => (x) => nn.gelu(x, { approximate: false }),
  permute: (w) => (x) => x.transpose(w.attrs.perm),
  sum: (w, variant) => (variant === "two-stage" ? (x) => x.sum(0).sum() : (x) => x.sum(w.attrs.axis ?? null)),
  max: (w) => (x) => np.max(x, w.attrs.axis),
  argmax: (w) => (x) => np.argmax(x, w.attrs.axis),
  softmax: () => (x) => nn.softmax(x, -1),
  layerNorm: (w) => (x, gain, bias) => nn.standardize(x, -1, { epsilon: w.attrs.epsilon }).mul(gain).add(bias),
  topk: (w) => (x) => lax.topK(x, w.attrs.k),
  sort: () => (x) => np.sort(x, -1),
  attention: (w, variant) =>
    variant === "dotProductAttention"
      ? (q, k, v) => nn.dotProductAttention(q, k, v)
      : (q, k, v) => np.matmul(nn.softmax(np.matmul(q, k.transpose([0, 1, 3, 2])).mul(w.attrs.scale), -1), v),
};

export async function prepare(w, variant = variants(w)?.[0]) {
  if (w.group === "train") return prepareTraining(w);
  if (!ops[w.op]) return null;
  const tokensFirst = variant === "dotProductAttention";
  let host = makeInputs(w);
  if (variant === "nk") host[1] = permuted(host[1], [1, 0]);
  if (tokensFirst) host = host.map((t) => permuted(t, [0, 2, 1, 3]));
  const inputs = host.map(upload);
  await jax.blockUntilReady(inputs);
  const stages = [ops[w.op](w, variant)].flat().map((stage) => jax.jit(stage));
  const last = stages.pop();
  function call(args = inputs.map((t) => t.ref)) {
    for (const stage of stages) args[0] = stage(args[0]);
    return last(...args);
  }
  return {
    roundTrip: () => call(host.map((t, i) => (w.constants.includes(i) ? inputs[i].ref : upload(t)))).data(),
    async run() {
      const result = call();
      if (Array.isArray(result)) jax.tree.dispose(await jax.blockUntilReady(result));
      else (await result.blockUntilReady()).dispose();
    },
    read: () => Promise.all([call()].flat().map((t) => (tokensFirst ? t.transpose([0, 2, 1, 3]) : t).data())),
    dispose() {
      for (const stage of [...stages, last]) stage.dispose();
      jax.tree.dispose(inputs);
    },
  };
}

const convBlock = (x, filter, bias) => {
  const y = lax
    .convGeneralDilated(
      x,
      filter,
      [1, 1],
      [
        [1, 1],
        [1, 1],
      ],
    )
    .add(bias.reshape([-1, 1, 1]));
  return lax.reduceWindow(nn.relu(y), np.max, [2, 2], [2, 2]);
};

const networks = {
  trainMlp: ([w1, b1, w2, b2], x) => np.matmul(nn.relu(np.matmul(x, w1).add(b1)), w2).add(b2),
  trainCnn: ([f1, b1, f2, b2, w3, b3], x) =>
    np.matmul(convBlock(convBlock(x, f1, b1), f2, b2).reshape([-1, w3.shape[0]]), w3).add(b3),
};

/** Forward, backward and a hand-written Adam update in one jit. */
async function prepareTraining(w) {
  const { rate, beta1, beta2, epsilon } = w.attrs;
  const [x, labels, ...initial] = makeInputs(w).map(upload);
  const zeros = () => initial.map((p) => np.zeros(p.shape));
  const lossOf = (params, batch, targets) => {
    const logits = networks[w.op](params, batch);
    return nn
      .logSoftmax(logits, -1)
      .mul(targets)
      .sum()
      .mul(-1 / w.shapes[0][0]);
  };
  const update = jax.jit(({ params, m, v }, batch, targets, fix1, fix2) => {
    const [loss, grads] = jax.valueAndGrad(lossOf)(jax.tree.ref(params), batch, targets);
    m = m.map((old, i) => old.mul(beta1).add(grads[i].ref.mul(1 - beta1)));
    v = v.map((old, i) => old.mul(beta2).add(np.square(grads[i]).mul(1 - beta2)));
    params = params.map((p, i) => p.sub(m[i].ref.mul(fix1.ref).div(np.sqrt(v[i].ref.mul(fix2.ref)).add(epsilon))));
    return [loss, { params, m, v }];
  });
  let state = { params: initial, m: zeros(), v: zeros() };
  let t = 0;
  async function step() {
    t++;
    const [loss, next] = await jax.blockUntilReady(
      update(state, x.ref, labels.ref, rate / (1 - beta1 ** t), 1 / (1 - beta2 ** t)),
    );
    state = next;
    return (await loss.data())[0];
  }
  const losses = [];
  while (losses.length < w.outShape[0]) losses.push(await step());
  return {
    run: step,
    read: () => [losses],
    dispose() {
      update.dispose();
      jax.tree.dispose([state, x, labels]);
    },
  };
}
