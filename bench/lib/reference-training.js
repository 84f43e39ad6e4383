// Naive float64 training. A layer gives its output, and `back`, which takes the output's gradient, adds to
// those of its parameters, and gives its input's.
import { numel } from "./inputs.js";

const zerosLike = (values) => new Float64Array(values.length);

/** A layer whose output `o` is a bias plus products: `terms(visit)` calls `visit(o, input, weight)` for each. */
function affine(x, weight, bias, size, biasOf, terms) {
  const y = new Float64Array(size).map((_, o) => bias.values[biasOf(o)]);
  terms((o, i, w) => {
    y[o] += x[i] * weight.values[w];
  });
  const back = (dy) => {
    const dx = zerosLike(x);
    for (let o = 0; o < size; o++) bias.grad[biasOf(o)] += dy[o];
    terms((o, i, w) => {
      dx[i] += dy[o] * weight.values[w];
      weight.grad[w] += dy[o] * x[i];
    });
    return dx;
  };
  return { y, back };
}

const dense = (weight, bias) => (x) => {
  const [inputs, outputs] = weight.shape;
  const terms = (visit) => {
    for (let i = 0; i < inputs; i++) for (let o = 0; o < outputs; o++) visit(o, i, i * outputs + o);
  };
  return affine(x, weight, bias, outputs, (o) => o, terms);
};

/** 3x3 with a padding of 1, on square images. */
const conv = (filter, bias, side) => (x) => {
  const [filters, depth] = filter.shape;
  const plane = side * side;
  const terms = (visit) => {
    for (let w = 0; w < numel(filter.shape); w++) {
      const [o, c] = [Math.floor(w / 9 / depth), Math.floor(w / 9) % depth];
      const [down, right] = [(Math.floor(w / 3) % 3) - 1, (w % 3) - 1];
      for (let row = Math.max(0, -down); row < Math.min(side, side - down); row++) {
        for (let col = Math.max(0, -right); col < Math.min(side, side - right); col++) {
          visit(o * plane + row * side + col, c * plane + (row + down) * side + col + right, w);
        }
      }
    }
  };
  return affine(x, filter, bias, filters * plane, (o) => Math.floor(o / plane), terms);
};

const relu = (x) => ({ y: x.map((v) => Math.max(v, 0)), back: (dy) => dy.map((d, i) => (x[i] > 0 ? d : 0)) });

const maxPool = (side) => (x) => {
  const chosen = Array.from({ length: x.length / 4 }, (_, o) => {
    const corner = Math.floor(o / (side / 2)) * 2 * side + (o % (side / 2)) * 2;
    return [corner, corner + 1, corner + side, corner + side + 1].reduce((a, b) => (x[b] > x[a] ? b : a));
  });
  const back = (dy) => {
    const dx = zerosLike(x);
    for (const [o, i] of chosen.entries()) dx[i] = dy[o];
    return dx;
  };
  return { y: Float64Array.from(chosen, (i) => x[i]), back };
};

const convBlock = (filter, bias, side) => [conv(filter, bias, side), relu, maxPool(side)];

const networks = {
  trainMlp: ([w1, b1, w2, b2]) => [dense(w1, b1), relu, dense(w2, b2)],
  trainCnn: ([f1, b1, f2, b2, w3, b3], side) => [
    ...convBlock(f1, b1, side),
    ...convBlock(f2, b2, side / 2),
    dense(w3, b3),
  ],
};

/** One example's share of the mean cross-entropy. Adds its share of the gradients. */
function backpropagate(layers, example, label, batch) {
  let y = Float64Array.from(example);
  const backs = layers.map((layer) => {
    const result = layer(y);
    y = result.y;
    return result.back;
  });
  const total = y.reduce((sum, logit) => sum + Math.exp(logit), 0);
  backs.reduceRight(
    (dy, back) => back(dy),
    y.map((logit, c) => (Math.exp(logit) / total - (c === label ? 1 : 0)) / batch),
  );
  return (Math.log(total) - y[label]) / batch;
}

/** The loss that each of the first steps of Adam sees. */
export function trainingLosses(
  { op, attrs: { rate, beta1, beta2, epsilon }, outShape: [steps] },
  [x, labels, ...initial],
) {
  const params = initial.map(({ shape, data }) => ({
    shape,
    values: Float64Array.from(data),
    grad: zerosLike(data),
    m: zerosLike(data),
    v: zerosLike(data),
  }));
  const layers = networks[op](params, x.shape.at(-1));
  const [batch] = x.shape;
  const rowOf = ({ data }, r) => data.subarray((r * data.length) / batch, ((r + 1) * data.length) / batch);
  return Array.from({ length: steps }, (_, step) => {
    let loss = 0;
    for (let r = 0; r < batch; r++) loss += backpropagate(layers, rowOf(x, r), rowOf(labels, r).indexOf(1), batch);
    const [fix1, fix2] = [1 - beta1 ** (step + 1), 1 - beta2 ** (step + 1)];
    for (const { values, grad, m, v } of params) {
      for (let i = 0; i < values.length; i++) {
        m[i] = beta1 * m[i] + (1 - beta1) * grad[i];
        v[i] = beta2 * v[i] + (1 - beta2) * grad[i] ** 2;
        values[i] -= (rate * m[i]) / fix1 / (Math.sqrt(v[i] / fix2) + epsilon);
      }
      grad.fill(0);
    }
    return loss;
  });
}
