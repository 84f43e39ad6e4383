// The rows of the benchmark.
//
// Layouts are row-major: NCHW images, OIHW filters, [batch, head, token, dim] attention. `constants` lists
// the inputs that a peer may treat as weights, and pack or rearrange before timing. `timing` says what is timed:
//   steady      one call on resident inputs, once warm
//   roundTrip   the same, from typed arrays to a typed array
//   firstCall   the first call of a new process or page
//   startup     from the import to the first result
import { numel, uniform } from "./inputs.js";
import * as mobilenet from "./mobilenet.js";

const windowCount = (size, { kernel, stride, pad }) => Math.floor((size + 2 * pad - kernel) / stride) + 1;

function row(name, group, op, shapes, outShape, { attrs = {}, constants = [], ranges = [], flops } = {}) {
  return { name, group, op, shapes, outShape, attrs, constants, ranges, flops, timing: "steady" };
}

const PRODUCTS = {
  matmul: { op: "matmul" },
  linear: { op: "matmul", constants: [1] },
  int8: { op: "matmulInt8", constants: [1] },
  q4: { op: "matmulQ4", constants: [1], attrs: { block: 32 } },
};

/** `sizes` is [...batch, m, k, n]. */
function product(kind, sizes) {
  const [batch, [m, k, n]] = [sizes.slice(0, -3), sizes.slice(-3)];
  const { op, ...rest } = PRODUCTS[kind];
  const name = `${batch.length > 0 ? "bmm" : kind}_${m === k && k === n ? m : sizes.join("x")}`;
  return row(
    name,
    op,
    op,
    [
      [...batch, m, k],
      [...batch, k, n],
    ],
    [...batch, m, n],
    { ...rest, flops: 2 * numel(sizes) },
  );
}

function conv(name, x, w, { stride = 1, pad = 0, groups = 1 } = {}) {
  const attrs = { kernel: w[2], stride, pad, groups };
  const out = [x[0], w[0], windowCount(x[2], attrs), windowCount(x[3], attrs)];
  return row(name, "conv", "conv2d", [x, w], out, { attrs, constants: [1], flops: 2 * numel(out) * numel(w.slice(1)) });
}

function pool(name, op, x, kernel, stride, pad) {
  const attrs = { kernel, stride, pad };
  return row(name, "pool", op, [x], [x[0], x[1], ...x.slice(2).map((d) => windowCount(d, attrs))], { attrs });
}

function attention(shape) {
  const [b, h, t, d] = shape;
  const rest = { attrs: { scale: 1 / Math.sqrt(d) }, flops: 4 * b * h * t * t * d };
  return row(`attention_${t}x${d}`, "attention", "attention", [shape, shape, shape], shape, rest);
}

const MEGA = [1 << 20];
const SQUARE = [1024, 1024];
const WIDE = { ranges: [[-4, 4]] };
const unary = (op) => row(`${op}_1m`, "elementwise", op, [MEGA], MEGA, WIDE);
const permute = (name, x, perm) =>
  row(
    name,
    "layout",
    "permute",
    [x],
    perm.map((a) => x[a]),
    { attrs: { perm } },
  );
const reduce = (name, op, x, axis) =>
  row(name, "reduce", op, [x], axis === undefined ? [] : [x[1 - axis]], { attrs: { axis } });
const softmax = (name, x) => row(name, "reduce", "softmax", [x], x, WIDE);
const layerNorm = (name, x) =>
  row(name, "reduce", "layerNorm", [x, [x[1]], [x[1]]], x, { attrs: { epsilon: 1e-5 }, constants: [1, 2] });
const timedAs = (timing, prefix) => (w) => ({ ...w, name: `${prefix}_${w.name}`, group: prefix, timing });

/** One step of Adam on mean cross-entropy. The inputs are x, one-hot labels and the parameters; the output is the first three losses. */
function training(name, op, x, params) {
  const attrs = { rate: 1e-3, beta1: 0.9, beta2: 0.999, epsilon: 1e-8 };
  const ranges = [[0, 1], null, ...params.map(({ length }) => (length === 4 ? [-0.3, 0.3] : [-0.05, 0.05]))];
  return row(name, "train", op, [x, [x[0], 10], ...params], [3], { attrs, ranges });
}

const smallAdd = row("call_overhead", "overhead", "add", [[4], [4]], [4]);
const conv3x3 = conv("conv3x3_64x56", [1, 64, 56, 56], [64, 64, 3, 3], { pad: 1 });
const sub = row("sub_1m", "elementwise", "sub", [MEGA, MEGA], MEGA);

// biome-ignore format: one line a row
const fixed = [
  ...[64, 256, 512, 1024].map((n) => product("matmul", [n, n, n])),
  ...[[128, 384, 1536], [1, 2048, 2048], [6, 768, 2304]].map((sizes) => product("linear", sizes)),
  product("matmul", [12, 128, 32, 128]),
  ...[[128, 384, 1536], [512, 512, 512], [1, 2048, 2048], [6, 768, 2304]].map((sizes) => product("int8", sizes)),
  ...[[1, 2048, 2048], [6, 768, 2304], [128, 576, 1536]].map((sizes) => product("q4", sizes)),

  conv3x3,
  conv("conv3x3_256x14", [1, 256, 14, 14], [256, 256, 3, 3], { pad: 1 }),
  conv("conv3x3_batch16", [16, 32, 14, 14], [64, 32, 3, 3], { pad: 1 }),
  conv("conv7x7_stem", [1, 3, 224, 224], [64, 3, 7, 7], { stride: 2, pad: 3 }),
  conv("conv_depthwise", [1, 128, 56, 56], [128, 1, 3, 3], { pad: 1, groups: 128 }),
  conv("conv_pointwise", [1, 128, 28, 28], [256, 128, 1, 1]),
  row("mobilenet_v2", "network", "mobilenet", [[1, 3, 224, 224], ...mobilenet.shapes], [1, 1000], { ranges: [null, ...mobilenet.ranges] }),

  pool("maxpool1d", "maxPool", [8, 64, 4096], 3, 1, 1),
  pool("maxpool1d_indices", "maxPoolIndices", [8, 64, 4096], 4, 2, 2),
  pool("maxpool2d", "maxPool", [1, 64, 112, 112], 3, 2, 1),
  pool("avgpool2d", "avgPool", [1, 64, 56, 56], 2, 2, 0),

  sub,
  row("sub_broadcast", "elementwise", "sub", [SQUARE, [1024]], SQUARE),
  row("pow_1m", "elementwise", "pow", [MEGA, MEGA], MEGA, { ranges: [[0.1, 4], [-2, 2]] }),
  ...["exp", "tanh", "gelu"].map(unary),

  permute("transpose_1024", SQUARE, [1, 0]),
  permute("permute_0213", [32, 64, 32, 16], [0, 2, 1, 3]),
  row("strided_matmul", "strided", "matmulTransposed", [[200, 320], [360, 320]], [200, 360], { flops: 2 * 200 * 320 * 360 }),
  row("strided_add", "strided", "addTransposed", [[900, 1100], [1100, 900]], [900, 1100]),
  row("strided_exp", "strided", "expStepped", [[900, 1100]], [900, 550], WIDE),

  reduce("sum_all", "sum", SQUARE),
  reduce("sum_axis0", "sum", SQUARE, 0),
  reduce("max_axis1", "max", SQUARE, 1),
  reduce("argmax_axis1", "argmax", SQUARE, 1),
  softmax("softmax_axis1", SQUARE),
  layerNorm("layernorm_axis1", SQUARE),
  row("topk10_64x50257", "sort", "topk", [[64, 50257]], [64, 10], { attrs: { k: 10 } }),
  row("sort_262144", "sort", "sort", [[1, 262144]], [1, 262144]),

  attention([1, 12, 128, 32]),
  attention([1, 12, 512, 64]),

  smallAdd,
  ...[sub, product("linear", [32, 384, 384])].map(timedAs("roundTrip", "data")),
  training("train_mlp_adam", "trainMlp", [128, 784], [[784, 256], [256], [256, 10], [10]]),
  training("train_cnn_adam", "trainCnn", [16, 1, 28, 28], [[8, 1, 3, 3], [8], [16, 8, 3, 3], [16], [784, 10], [10]]),
  ...[product("matmul", [512, 512, 512]), conv3x3].map(timedAs("firstCall", "first")),
  { ...smallAdd, name: "startup", group: "startup", timing: "startup" },
];

/** Shapes that no kernel was tuned to. */
function drawn(seed) {
  const draws = uniform(64, seed, [0, 1]).values();
  const between = (low, high) => low + Math.floor(draws.next().value * (high - low + 1));
  const odd = (low, high) => between(low, high) | 1;
  const matrix = () => [odd(300, 1500), odd(100, 1200)];
  const image = (channels) => [between(1, 3), channels, odd(15, 45), odd(15, 45)];
  const [channels, depthwise] = [odd(24, 80), odd(40, 150)];
  const named = (w) => ({ ...w, name: `${w.name}_${w.shapes[0].join("x")}` });
  const broadcast = matrix();
  return [
    product("matmul", [odd(100, 500), odd(100, 500), odd(100, 500)]),
    product("matmul", [between(3, 30), odd(20, 100), odd(20, 100), odd(20, 100)]),
    product("linear", [between(2, 15), odd(300, 1500), odd(300, 1500)]),
    product("int8", [odd(30, 200), odd(300, 1000), odd(300, 1000)]),
    product("q4", [between(2, 40), 32 * odd(10, 40), odd(300, 1500)]),
    named(conv("conv3x3", image(channels), [odd(24, 100), channels, 3, 3], { pad: 1 })),
    named(conv("conv5x5_stride2", image(channels), [odd(24, 100), channels, 5, 5], { stride: 2, pad: 2 })),
    named(conv("conv_depthwise", image(depthwise), [depthwise, 1, 3, 3], { pad: 1, groups: depthwise })),
    named(pool("maxpool2d", "maxPool", image(depthwise), between(2, 4), between(1, 2), 1)),
    named(row("sub", "elementwise", "sub", [broadcast, [broadcast[1]]], broadcast)),
    named(permute("transpose", matrix(), [1, 0])),
    named(reduce("sum_axis0", "sum", matrix(), 0)),
    named(softmax("softmax", matrix())),
    named(layerNorm("layernorm", matrix())),
    attention([between(1, 2), between(3, 9), odd(50, 300), 8 * between(3, 10)]),
  ].map((w) => ({ ...w, name: `odd_${w.name}` }));
}

export const workloads = (seed) => [...fixed, ...drawn(seed)];
