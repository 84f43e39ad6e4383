// Naive float64 references. Each gives one output element by flat index, so that even the
// largest workloads can be checked at a few hundred sampled positions.
import { makeInputs, numel, permutedIndex, uniform } from "./inputs.js";
import { referenceLogits } from "./mobilenet.js";
import { trainingLosses } from "./reference-training.js";

const SAMPLES = 400;
// Largest error allowed, relative to the largest sampled value. Quantized ops round their activations.
const TOLERANCE = { default: 2e-4, matmulInt8: 2e-2, matmulQ4: 2e-2, trainMlp: 2e-3, trainCnn: 2e-3 };

function sumOf(n, term) {
  let total = 0;
  for (let i = 0; i < n; i++) total += term(i);
  return total;
}
const maxOf = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const rowOf = ({ shape, data }, r) => data.subarray(r * shape.at(-1), (r + 1) * shape.at(-1));

function softmax(values) {
  const top = maxOf(values);
  const exps = Float64Array.from(values, (v) => Math.exp(v - top));
  const total = sumOf(exps.length, (i) => exps[i]);
  return exps.map((v) => v / total);
}

function erf(x) {
  // Maclaurin series; accurate for the |x| < 3 used here.
  let term = x;
  let total = x;
  for (let n = 1; n < 80; n++) {
    term *= (-x * x) / n;
    total += term / (2 * n + 1);
  }
  return (total * 2) / Math.sqrt(Math.PI);
}

/** In-bounds taps of the 1-D or 2-D window of output i: offsets into the input plane and the filter. */
function taps({ shapes: [x], outShape, attrs: { kernel, stride, pad } }, i) {
  const is2d = x.length === 4;
  const [height, width, outWidth] = [is2d ? x[2] : 1, x.at(-1), outShape.at(-1)];
  const position = i % numel(outShape.slice(2));
  const found = [];
  for (let ky = 0; ky < (is2d ? kernel : 1); ky++) {
    for (let kx = 0; kx < kernel; kx++) {
      const y = is2d ? Math.floor(position / outWidth) * stride - pad + ky : 0;
      const col = (position % outWidth) * stride - pad + kx;
      if (y >= 0 && y < height && col >= 0 && col < width)
        found.push({ input: y * width + col, filter: ky * kernel + kx });
    }
  }
  return found;
}
const planeOf = (w, i) => Math.floor(i / numel(w.outShape.slice(2)));
const windowOf = (w, x, i) => taps(w, i).map((t) => x.data[planeOf(w, i) * numel(x.shape.slice(2)) + t.input]);

function matmul(_w, [a, b]) {
  const [m, k, n] = [...a.shape.slice(-2), b.shape.at(-1)];
  return (i) => {
    const r = Math.floor(i / n);
    const base = Math.floor(r / m) * k * n + (i % n);
    return sumOf(k, (p) => a.data[r * k + p] * b.data[base + p * n]);
  };
}

const unary =
  (f) =>
  (_w, [x]) =>
  (i) =>
    f(x.data[i]);
const binary =
  (f) =>
  (_w, [a, b]) =>
  (i) =>
    f(a.data[i], b.data[i % b.data.length]);
const lookup = (values) => (i) => values[i];
const training = (w, inputs) => lookup(trainingLosses(w, inputs));
const maxPool =
  (w, [x]) =>
  (i) =>
    maxOf(windowOf(w, x, i));

const references = {
  matmul,
  matmulInt8: matmul,
  matmulQ4: matmul,
  mobilenet(_w, inputs) {
    const logits = referenceLogits(inputs);
    return (i) => logits[i];
  },
  conv2d:
    (w, [x, f]) =>
    (i) => {
      const [filters, depth, kernel] = f.shape;
      const [image, o] = [Math.floor(planeOf(w, i) / filters), planeOf(w, i) % filters];
      const first = image * x.shape[1] + Math.floor(o / (filters / w.attrs.groups)) * depth;
      const plane = numel(x.shape.slice(2));
      return taps(w, i).reduce(
        (total, t) =>
          total +
          sumOf(
            depth,
            (c) => x.data[(first + c) * plane + t.input] * f.data[(o * depth + c) * kernel * kernel + t.filter],
          ),
        0,
      );
    },
  maxPool,
  maxPoolIndices: maxPool,
  avgPool:
    (w, [x]) =>
    (i) =>
      windowOf(w, x, i).reduce((a, b) => a + b) / w.attrs.kernel ** 2,
  matmulTransposed:
    ({ outShape: [, n] }, [a, b]) =>
    (i) => {
      const [left, right] = [rowOf(a, Math.floor(i / n)), rowOf(b, i % n)];
      return sumOf(left.length, (p) => left[p] * right[p]);
    },
  addTransposed:
    (_w, [a, b]) =>
    (i) =>
      a.data[i] + b.data[permutedIndex(b.shape, [1, 0])(i)],
  expStepped:
    (_w, [x]) =>
    (i) =>
      Math.exp(x.data[2 * i]),
  add: binary((a, b) => a + b),
  sub: binary((a, b) => a - b),
  pow: binary(Math.pow),
  exp: unary(Math.exp),
  tanh: unary(Math.tanh),
  gelu: unary((x) => 0.5 * x * (1 + erf(x / Math.SQRT2))),
  permute:
    (w, [x]) =>
    (i) =>
      x.data[permutedIndex(x.shape, w.attrs.perm)(i)],
  sum:
    (w, [{ shape, data }]) =>
    (i) =>
      w.attrs.axis === 0 ? sumOf(shape[0], (r) => data[r * shape[1] + i]) : sumOf(data.length, (j) => data[j]),
  max:
    (_w, [x]) =>
    (i) =>
      maxOf(rowOf(x, i)),
  argmax:
    (_w, [x]) =>
    (i) =>
      rowOf(x, i).indexOf(maxOf(rowOf(x, i))),
  softmax:
    (_w, [x]) =>
    (i) =>
      softmax(rowOf(x, Math.floor(i / x.shape[1])))[i % x.shape[1]],
  layerNorm:
    (w, [x, gain, bias]) =>
    (i) => {
      const n = x.shape[1];
      const values = rowOf(x, Math.floor(i / n));
      const mean = sumOf(n, (j) => values[j]) / n;
      const variance = sumOf(n, (j) => (values[j] - mean) ** 2) / n;
      return ((x.data[i] - mean) / Math.sqrt(variance + w.attrs.epsilon)) * gain.data[i % n] + bias.data[i % n];
    },
  topk: (w, [x]) =>
    lookup(
      Array.from({ length: x.shape[0] }, (_, r) => [...rowOf(x, r).slice().sort().slice(-w.attrs.k).reverse()]).flat(),
    ),
  sort: (_w, [x]) => lookup(x.data.slice().sort()),
  attention:
    (w, [q, k, v]) =>
    (i) => {
      const [tokens, dim] = q.shape.slice(2);
      const r = Math.floor(i / dim);
      const first = r - (r % tokens);
      const weights = softmax(
        Array.from(
          { length: tokens },
          (_, t) => w.attrs.scale * sumOf(dim, (d) => q.data[r * dim + d] * k.data[(first + t) * dim + d]),
        ),
      );
      return sumOf(tokens, (t) => weights[t] * v.data[(first + t) * dim + (i % dim)]);
    },
  trainMlp: training,
  trainCnn: training,
};

/**
 * Returns check(outputs) -> relative error, which throws on a wrong answer. `outputs` is [values],
 * or [values, indices along the input's last axis] for topk and maxPoolIndices.
 */
export function makeChecker(w) {
  const inputs = makeInputs(w);
  const size = numel(w.outShape);
  const positions =
    size <= SAMPLES ? [...Array(size).keys()] : [0, size - 1, ...uniform(SAMPLES, 7, [0, size - 1]).map(Math.floor)];
  const expected = positions.map(references[w.op](w, inputs));
  const scale = maxOf(expected.map(Math.abs));
  const hasIndices = w.op === "topk" || w.op === "maxPoolIndices";
  const isExact = hasIndices || ["maxPool", "permute", "max", "argmax", "sort"].includes(w.op);
  const tolerance = isExact ? 0 : (TOLERANCE[w.op] ?? TOLERANCE.default);
  return ([values, indices]) => {
    if (values.length !== size) throw new Error(`wrong output size: ${values.length}, expected ${size}`);
    const error = maxOf(positions.map((p, n) => Math.abs(Number(values[p]) - expected[n]))) / scale;
    if (!(error <= tolerance)) throw new Error(`wrong values: relative error ${error.toPrecision(2)}`);
    const pointsAtValue = (p) => rowOf(inputs[0], Math.floor(p / w.outShape.at(-1)))[Number(indices[p])] === values[p];
    if (hasIndices && !positions.every(pointsAtValue)) throw new Error("wrong indices");
    return error;
  };
}
