// LiteRT.js on the CPU, which is XNNPACK. It runs only in a page. Its tensors stay in its heap, images are
// channels-last, and constant weights are packed when the model is compiled.
import { makeInputs, numel, permuted } from "../lib/inputs.js";
import { LAYERS } from "../lib/mobilenet.js";
import { byte, float, Model } from "./tflite-writer.js";

let litert;
let flatbuffers;
let numThreads;

export async function setup({ threads, host }) {
  [litert, flatbuffers] = await Promise.all([host.load("@litertjs/core"), host.load("flatbuffers")]);
  await litert.loadLiteRt(host.urlOf("@litertjs/core/wasm/"), { threads: threads > 1 });
  numThreads = threads;
  return { threads };
}

const [SAME, VALID, RELU6] = [byte(0), byte(1), byte(3)];
const NHWC = [0, 2, 3, 1];
const asImage = (shape) => (shape.length === 3 ? shape.toSpliced(2, 0, 1) : shape);
const channelsLast = (shape) => NHWC.map((dim) => shape[dim]);

function convolve(model, x, weight, bias, shape, { stride, groups, padding = SAME, activation }) {
  const inputs = [x, model.constant(permuted(weight, groups > 1 ? [1, 2, 3, 0] : NHWC)), model.constant(bias)];
  if (groups > 1) return model.apply("depthwise", inputs, shape, padding, stride, stride, 1, activation);
  return model.apply("conv", inputs, shape, padding, stride, stride, activation);
}

/** The same image rotated by half a circle. */
const rotated = ({ shape, data }) => {
  const area = numel(shape.slice(2));
  return { shape, data: data.map((_, i) => data[i - (i % area) + area - 1 - (i % area)]) };
};

/**
 * An op over windows. The format's own padding puts an odd pixel at the end, so where the row's is at the start,
 * the image is rotated before timing. Any other padding takes an operator of its own.
 */
const windowed = (fill, apply) => (model, feed, w, tensors) => {
  const { kernel, stride, pad } = w.attrs;
  const [inShape, outShape] = [asImage(w.shapes[0]), asImage(w.outShape)];
  const axes = w.outShape.length === 3 ? [3] : [2, 3];
  const isSame = (round) =>
    axes.every(
      (a) =>
        outShape[a] === Math.ceil(inShape[a] / stride) &&
        round(((outShape[a] - 1) * stride + kernel - inShape[a]) / 2) === pad,
    );
  const oriented = !isSame(Math.floor) && isSame(Math.ceil) ? rotated : (t) => t;
  const padding = isSame(Math.floor) || isSame(Math.ceil) ? SAME : VALID;
  let x = feed(permuted(oriented({ shape: inShape, data: tensors[0].data }), NHWC));
  if (padding === VALID && pad > 0) {
    const amounts = NHWC.map((a) => (axes.includes(a) ? pad : 0));
    const table = model.integers(
      amounts.flatMap((amount) => [amount, amount]),
      [4, 2],
    );
    const shape = channelsLast(inShape).map((size, dim) => size + 2 * amounts[dim]);
    const value = model.constant({ shape: [], data: Float32Array.of(fill) });
    x = fill === 0 ? model.apply("pad", [x, table], shape) : model.apply("padWith", [x, table, value], shape);
  }
  const shape = channelsLast(outShape);
  return {
    output: apply(model, x, shape, { ...w.attrs, padding }, tensors[1] && oriented(tensors[1])),
    finish: (data) => oriented(permuted({ shape, data }, [0, 3, 1, 2])).data,
  };
};

const pool = (name, fill) =>
  windowed(fill, (model, x, shape, { kernel, stride, padding }) =>
    model.apply(name, [x], shape, padding, stride, stride, kernel, shape[1] > 1 ? kernel : 1),
  );

const plain =
  (name, ...options) =>
  (model, feed, w, tensors) => ({ output: model.apply(name, tensors.map(feed), w.outShape, ...options) });

const withDims =
  (name, dimsOf) =>
  (model, feed, w, [x]) => ({
    output: model.apply(name, [feed(x), model.integers(dimsOf(w.attrs))], w.outShape),
  });

function fullyConnected(model, feed, w, [x, { shape, data, codes, scales }]) {
  const weight = model.constant({ ...permuted({ shape, data: codes ?? data }, [1, 0]), scales });
  return { output: model.apply("fullyConnected", [feed(x), weight, -1], w.outShape) };
}

function mobilenet(model, feed, _w, [image, ...weights]) {
  const results = [];
  let [x, side] = [feed(permuted(image, NHWC)), image.shape[2]];
  for (const [i, { inputs, outputs, stride, groups, clamps, adds, pools }] of LAYERS.entries()) {
    if (pools) x = model.apply("mean", [x, model.integers([1, 2])], [1, 1, 1, inputs], byte(1));
    side = pools ? 1 : side / stride;
    const shape = [1, side, side, outputs];
    const activation = clamps ? RELU6 : undefined;
    x = convolve(model, x, weights[2 * i], weights[2 * i + 1], shape, { stride, groups, activation });
    if (adds) x = model.apply("add", [x, results[i - adds]], shape);
    results.push(x);
  }
  return { output: x };
}

const graphs = {
  ...Object.fromEntries(["add", "sub", "pow", "exp", "tanh", "gelu"].map((name) => [name, plain(name)])),
  matmul: (model, feed, w, tensors) =>
    (w.constants.length > 0 ? fullyConnected : plain("batchMatmul"))(model, feed, w, tensors),
  matmulInt8: fullyConnected,
  matmulTransposed: plain("batchMatmul", byte(0), byte(1)),
  conv2d: windowed(0, (model, x, shape, attrs, weight) =>
    convolve(model, x, weight, { shape: [shape[3]], data: new Float32Array(shape[3]) }, shape, attrs),
  ),
  maxPool: pool("maxPool", -Infinity),
  avgPool: pool("avgPool", 0),
  permute: withDims("transpose", ({ perm }) => perm),
  sum: withDims("sum", ({ axis }) => (axis === undefined ? [0, 1] : [axis])),
  max: withDims("max", ({ axis }) => [axis]),
  softmax: plain("softmax", float(1)),
  mobilenet,
};

export async function prepare(w) {
  if (!graphs[w.op]) return null;
  const model = new Model();
  const fed = [];
  const feed = (tensor) => {
    fed.push(tensor);
    return model.input(tensor.shape);
  };
  const { output, finish = (data) => data } = graphs[w.op](model, feed, w, makeInputs(w));
  const bytes = model.encode(new flatbuffers.Builder(), output);
  const compiled = await litert.loadAndCompile(bytes, { accelerator: "wasm", cpuOptions: { numThreads } });
  const upload = () => fed.map(({ shape, data }) => new litert.Tensor(data, shape));
  const free = (items) => {
    for (const item of items) item.delete();
  };
  const resident = upload();
  const roundTrip = async () => {
    const inputs = upload();
    const [result] = await compiled.run(inputs);
    const data = result.toTypedArray();
    free([result, ...inputs]);
    return data;
  };
  return {
    run: async () => free(await compiled.run(resident)),
    roundTrip,
    read: async () => [finish(await roundTrip())],
    dispose: () => free([compiled, ...resident]),
  };
}
