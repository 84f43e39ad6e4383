// numpy-ts: float32 arrays resident in its wasm heap, every result and temporary disposed.
// It has no convolution, pooling, erf, quantized ops, autograd or threads.
import { makeInputs, numel, permuted } from "../lib/inputs.js";

let np;

export async function setup({ host }) {
  np = await host.load("numpy-ts");
  return { threads: 1 };
}

export function variants(w) {
  if (w.op === "sub" && w.shapes[0].length > w.shapes[1].length) return ["broadcast", "expanded"];
  if (w.op === "matmul" && w.constants.length) return w.shapes[0][0] === 1 ? ["kn", "matvec"] : undefined;
}

function upload({ shape, data }) {
  const array = np.zeros(shape, "float32");
  array.data.set(data);
  return array;
}

/** Gives f a first argument `t` that marks a temporary, to be disposed when f returns. */
const scoped =
  (f) =>
  (...args) => {
    const temporaries = [];
    const mark = (array) => {
      temporaries.push(array);
      return array;
    };
    const result = f(mark, ...args);
    for (const array of temporaries) array.dispose();
    return result;
  };

// Broadcasting falls back to slow JS, so small operands are expanded to x's shape first.
const perRow = (t, values, x) => t(t(np.repeat(t(values), x.shape.at(-1))).reshape(...x.shape));
const perColumn = (t, values, x) => t(np.repeat(t(values.reshape(1, values.size)), x.shape[0], 0));

const softmax = scoped((t, x) => {
  const axis = x.ndim - 1;
  const exps = t(np.exp(t(np.subtract(x, perRow(t, np.max(x, axis), x)))));
  return np.divide(exps, perRow(t, np.sum(exps, axis), x));
});

const ops = {
  matmul: (_w, variant) => (variant === "matvec" ? scoped((t, a, b) => np.matvec(b, t(a.reshape(a.size)))) : np.matmul),
  matmulTransposed: () => scoped((t, a, b) => np.matmul(a, t(np.transpose(b)))),
  addTransposed: () => scoped((t, a, b) => np.add(a, t(np.ascontiguousarray(t(np.transpose(b)))))),
  expStepped: () => scoped((t, x) => np.exp(t(np.ascontiguousarray(t(x.slice(":", "::2")))))),
  add: () => np.add,
  sub: (_w, variant) =>
    variant === "expanded" ? scoped((t, a, b) => np.subtract(a, perColumn(t, b, a))) : np.subtract,
  pow: () => np.power,
  exp: () => np.exp,
  tanh: () => np.tanh,
  permute: (w) => scoped((t, x) => np.ascontiguousarray(t(np.transpose(x, w.attrs.perm)))),
  sum: (w) => (x) => np.sum(x, w.attrs.axis),
  max: (w) => (x) => np.max(x, w.attrs.axis),
  argmax: (w) => (x) => np.argmax(x, w.attrs.axis),
  softmax: () => softmax,
  layerNorm: (w) =>
    scoped((t, x, gain, bias) => {
      const centred = t(np.subtract(x, perRow(t, np.mean(x, 1), x)));
      const deviation = perRow(t, np.sqrt(t(np.add(t(np.mean(t(np.square(centred)), 1)), w.attrs.epsilon))), x);
      return np.add(t(np.multiply(t(np.divide(centred, deviation)), perColumn(t, gain, x))), perColumn(t, bias, x));
    }),
  topk: ({ attrs: { k }, shapes: [[, n]] }) =>
    scoped((t, x) => {
      const indices = t(t(np.argpartition(x, n - k, 1)).slice(":", `${n - k}:`));
      const values = t(np.take_along_axis(x, indices, 1));
      const order = t(np.argsort(t(np.negative(values)), 1));
      return [np.take_along_axis(values, order, 1), np.take_along_axis(indices, order, 1)];
    }),
  sort: () => (x) => np.sort(x, 1),
  attention: (w) =>
    scoped((t, q, k, v) => {
      const scores = t(np.matmul(t(np.multiply(q, w.attrs.scale)), t(np.transpose(k, [0, 1, 3, 2]))));
      return np.matmul(t(softmax(scores)), v);
    }),
};

function free(result) {
  if (Array.isArray(result)) result.forEach(free);
  else if (typeof result !== "number") result.dispose();
}

export async function prepare(w, variant = variants(w)?.[0]) {
  if (!ops[w.op]) return null;
  const host = makeInputs(w);
  if (variant === "matvec") host[1] = permuted(host[1], [1, 0]);
  const inputs = host.map(upload);
  const op = ops[w.op](w, variant);
  return {
    roundTrip: scoped((t) =>
      t(op(...host.map((x, i) => (w.constants.includes(i) ? inputs[i] : t(upload(x)))))).data.slice(),
    ),
    run: () => free(op(...inputs)),
    read() {
      const results = [op(...inputs)].flat();
      const arrays = results.map((r) => (typeof r === "number" ? [r] : r.data.slice(0, numel(r.shape))));
      free(results);
      return arrays;
    },
    dispose: () => free(inputs),
  };
}
