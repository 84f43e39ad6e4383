// layers.test.js holds these layers to PyTorch's answers. Here the fused loop is held to a cell written in ops.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { GRU, LSTM, RNN } from "smolder-tensor/nn";
import { assertClose, property, sample } from "../../support/check.js";
import { ArgumentError, cat, DTypeError, grad, ones, ShapeError, stack, tensor, zeros } from "../../support/lib.js";

const CELLS = {
  RNN: (a, b) => [a.add(b).tanh()],
  GRU: (a, b, [hidden]) => {
    const [[r, z, n], [hr, hz, hn]] = [a.chunk(3, -1), b.chunk(3, -1)];
    return [n.add(r.add(hr).sigmoid().mul(hn)).tanh().lerp(hidden, z.add(hz).sigmoid())];
  },
  LSTM: (a, b, [, cell]) => {
    const [i, f, g, o] = a.add(b).chunk(4, -1);
    const next = f.sigmoid().mul(cell).add(i.sigmoid().mul(g.tanh()));
    return [o.sigmoid().mul(next.tanh()), next];
  },
};

/** A bidirectional layer, one sequence at a time. */
function reference(kind, weights, x, first, lengths) {
  const rows = lengths.map((length, row) =>
    ["l0", "l0_reverse"].map((suffix, direction) => {
      const share = (input, from) =>
        input.linear(weights[`weight_${from}_${suffix}`], weights[`bias_${from}_${suffix}`]);
      let state = first.map((part) => part.slice(direction, row));
      const outputs = Array(x.shape[1]).fill(zeros(state[0].shape));
      for (let count = 0; count < length; count++) {
        const at = direction ? length - 1 - count : count;
        state = CELLS[kind](share(x.slice(row, at), "ih"), share(state[0], "hh"), state);
        outputs[at] = state[0];
      }
      return [stack(outputs), ...state];
    }),
  );
  const gather = (part, join) => rows.map((both) => join(both.map((results) => results[part])));
  return [stack(gather(0, (both) => cat(both, -1))), ...first.map((_, part) => stack(gather(part + 1, stack), 1))];
}

const forward = (layer, x, [hidden, cell], lengths) =>
  Object.values(layer.forward(x, cell ? { hidden, cell } : hidden, { lengths }));
const score = (results) =>
  results.map((part, k) => part.square().add(part).mul(sample(part.shape, k)).sum()).reduce((a, b) => a.add(b));

for (const [kind, Layer] of Object.entries({ RNN, GRU, LSTM })) {
  const setUp = (size, lengths) => ({
    layer: new Layer(3, size, { bidirectional: true }),
    x: sample([lengths.length, 4, 3], size),
    first: (kind === "LSTM" ? [1, 2] : [1]).map((seed) => sample([2, lengths.length, size], seed)),
  });

  test(`${kind} with lengths: values and gradients are those of each sequence alone`, () => {
    const someLengths = fc.array(fc.integer({ min: 0, max: 4 }), { minLength: 1, maxLength: 5 });
    const check = (size, lengths) => {
      const { layer, x, first } = setUp(size, lengths);
      const weights = layer.stateDict();
      const isReal = tensor(lengths.map((length) => [0, 1, 2, 3].map((at) => [at < length])));
      const padded = x.maskedFill(isReal.logicalNot(), NaN);
      const want = reference(kind, weights, x, first, lengths);
      for (const [k, got] of forward(layer, padded, first, lengths).entries()) assertClose(got, want[k], 1e-5);

      const wanted = grad(([w, input, ...state]) => score(reference(kind, w, input, state, lengths)))([
        weights,
        x,
        ...first,
      ]);
      const ofInputs = grad(([input, ...state]) => score(forward(layer, input, state, lengths)))([padded, ...first]);
      for (const [k, got] of ofInputs.entries()) assertClose(got, wanted[k + 1], 1e-4);
      const ofWeights = grad((w) => layer.withParameters(w, () => score(forward(layer, padded, first, lengths))))(
        weights,
      );
      for (const name in weights) assertClose(ofWeights[name], wanted[0][name], 1e-4, name);
    };
    property([fc.integer({ min: 1, max: 13 }), someLengths.filter((lengths) => lengths.some(Boolean))], check, 12);
  });

  test(`${kind} has second derivatives`, () => {
    const lengths = [4, 2];
    const { layer, x, first } = setUp(5, lengths);
    const second = (run) =>
      grad((outer) =>
        grad((inner) => score(run(inner)))(outer)
          .square()
          .sum(),
      )(x);
    assertClose(
      second((input) => forward(layer, input, first, lengths)),
      second((input) => reference(kind, layer.stateDict(), input, first, lengths)),
      1e-4,
    );
  });

  test(`${kind} runs on quantized weights`, () => {
    const layer = new Layer(64, 64);
    const x = sample([2, 6, 64], 1);
    const both = () => [layer.forward(x).output, grad((input) => layer.forward(input).output.sum())(x)];
    const want = both();
    layer.quantize();
    assert.equal(layer.weight_hh_l0.dtype, "qint8");
    for (const [k, got] of both().entries()) assertClose(got, want[k], 0.03);
  });
}

test("bad lengths are refused", () => {
  const run = (lengths) => () => new GRU(2, 2).forward(ones([2, 3, 2]), null, { lengths });
  assert.throws(run([1, 4]), ArgumentError);
  assert.throws(run([-1, 2]), ArgumentError);
  assert.throws(run([1.5, 2]), ArgumentError);
  assert.throws(run([1]), ShapeError);
  assert.throws(run(ones([2])), DTypeError);
});
