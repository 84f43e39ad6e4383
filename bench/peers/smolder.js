// smolder-tensor, through its public API.
import { makeInputs } from "../lib/inputs.js";
import { LAYERS, paddingOf } from "../lib/mobilenet.js";

let lib;

export async function setup({ threads }) {
  lib = await import("smolder-tensor");
  await lib.init({ threads });
  return lib.features();
}

const method =
  (name) =>
  () =>
  (x, ...rest) =>
    x[name](...rest);
const along = (name) => (w) => (x) => x[name](w.attrs.axis);
const pool =
  (kind, suffix = "") =>
  ({ shapes: [shape], attrs: { kernel, stride, pad } }) => {
    const name = `${kind}${shape.length - 2}d${suffix}`;
    return (x) => x[name](kernel, { stride, padding: pad });
  };

function mobilenet(image, weights) {
  const results = [];
  let x = image;
  for (const [i, layer] of LAYERS.entries()) {
    const { stride, groups, clamps, adds, pools } = layer;
    if (pools) x = x.adaptiveAvgPool2d(1);
    const padding = [paddingOf(layer), paddingOf(layer)];
    x = x.conv2d(weights[2 * i], { bias: weights[2 * i + 1], stride, groups, padding });
    if (clamps) x = x.clamp(0, 6);
    if (adds) x = x.add(results[i - adds]);
    results.push(x);
  }
  return x;
}

const ops = {
  ...Object.fromEntries(
    ["matmul", "add", "sub", "pow", "exp", "tanh", "gelu", "softmax", "sort", "attention"].map((name) => [
      name,
      method(name),
    ]),
  ),
  matmulInt8: method("matmul"),
  matmulQ4: method("matmul"),
  matmulTransposed: () => (a, b) => lib.scope(() => a.matmul(b.transpose())),
  addTransposed: () => (a, b) => lib.scope(() => a.add(b.transpose())),
  expStepped: () => (x) => lib.scope(() => x.slice(null, [0, null, 2]).exp()),
  conv2d:
    ({ attrs: { stride, pad, groups } }) =>
    (x, weight) =>
      x.conv2d(weight, { stride, padding: pad, groups }),
  mobilenet:
    () =>
    (image, ...weights) =>
      lib.scope(() => mobilenet(image, weights)),
  maxPool: pool("maxPool"),
  maxPoolIndices: pool("maxPool", "WithIndices"),
  avgPool: pool("avgPool"),
  permute: (w) => (x) => lib.scope(() => x.permute(w.attrs.perm).contiguous()),
  sum: along("sum"),
  max: along("max"),
  argmax: along("argmax"),
  layerNorm: (w) => (x, weight, bias) => x.layerNorm({ weight, bias, eps: w.attrs.epsilon }),
  topk: (w) => (x) => x.topk(w.attrs.k),
};

const tensorsOf = (result) => (result.indices ? [result.values, result.indices] : [result]);

function free(result) {
  result.indices?.dispose();
  (result.indices ? result.values : result).dispose();
}

const convBlock = (nn, { shape: [filters, depth, size] }) => [
  new nn.Conv2d(depth, filters, size, { padding: 1 }),
  new nn.ReLU(),
  new nn.MaxPool2d(2),
];

/** Each gives its layers, and their state. */
const networks = {
  trainMlp: (nn, [w1, b1, w2, b2]) => [
    [new nn.Linear(...w1.shape), new nn.ReLU(), new nn.Linear(...w2.shape)],
    { "0.weight": w1.transpose(), "0.bias": b1, "2.weight": w2.transpose(), "2.bias": b2 },
  ],
  trainCnn: (nn, [f1, b1, f2, b2, w3, b3]) => [
    [...convBlock(nn, f1), ...convBlock(nn, f2), new nn.Flatten(), new nn.Linear(...w3.shape)],
    { "0.weight": f1, "0.bias": b1, "3.weight": f2, "3.bias": b2, "7.weight": w3.transpose(), "7.bias": b3 },
  ],
};

async function prepareTraining({ op, attrs: { rate }, outShape: [steps] }, [x, oneHot, ...params]) {
  const [nn, optim] = await Promise.all([import("smolder-tensor/nn"), import("smolder-tensor/optim")]);
  const labels = oneHot.argmax(1);
  const start = () => {
    const [layers, state] = networks[op](nn, params);
    const model = new nn.Sequential(...layers);
    model.loadStateDict(state);
    const optimizer = new optim.Adam(model, { lr: rate });
    return () => optimizer.minimize(() => model.forward(x).crossEntropy(labels));
  };
  return { run: start(), read: () => [Array.from({ length: steps }, start())] };
}

const upload = ({ shape, data }) => lib.tensor(data, { shape });

export async function prepare(w) {
  const host = makeInputs(w);
  const inputs = host.map(upload);
  if (w.group === "train") return prepareTraining(w, inputs);
  if (w.op === "matmulInt8") inputs[1] = inputs[1].quantize({ dim: 1 });
  if (w.op === "matmulQ4") inputs[1] = inputs[1].quantize({ bits: 4, dim: 0, blockSize: w.attrs.block });
  const op = ops[w.op](w);
  return {
    run: () => free(op(...inputs)),
    roundTrip: () =>
      lib.scope(() => void op(...host.map((x, i) => (w.constants.includes(i) ? inputs[i] : upload(x)))).data()),
    read: () => lib.scope(() => tensorsOf(op(...inputs)).map((t) => t.data())),
    dispose: () => inputs.forEach(free),
  };
}
