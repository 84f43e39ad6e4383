// Winograd's method mixes the inputs of a tile. These layers are wide enough for it, and what it would spoil
// must come out as the direct method gives it.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample } from "../../support/check.js";
import { grad, ones, tensor, vjp } from "../../support/lib.js";
import { channelsLast } from "../../support/spatial.js";

const upTo = (max, min = 1) => fc.integer({ min, max });
const count = (mask) => mask.sum().item();
const wide = (t) => t.cast("float64");

/** Ways to make some pixels unlike their neighbours. `spots` is a mask of about one pixel in 30. */
const UNEVEN = {
  ordinary: (x) => x,
  spikes: (x, spots, size) => x.maskedFill(spots, size),
  oneChannel: (x, spots, size) => x.sliceAssign(x.maskedFill(spots, size).slice(null, 2), null, 2),
  padded: (x, _, size) =>
    x
      .transpose()
      .sliceAssign(-size, ...Array(x.rank - 2).fill(null), [13, null])
      .transpose(),
  silent: (x, spots) => x.mul(spots),
  scaled: (x, _, size) => x.mul(sample([1, 1, ...x.shape.slice(2)], 5, { high: Math.log(size) }).exp()),
};

test("the error of an output is bounded by its own window", () => {
  const axis = fc.tuple(upTo(40, 24), fc.constantFrom(3, 3, 4, 5, 7), upTo(3, 0), upTo(3, 0));
  const spacing = fc.constantFrom({}, {}, { stride: 2 }, { dilation: 2 });
  const size = fc.constantFrom(10, 30, 1e3, 1e9, 1e25, 3e37);
  const kind = fc.constantFrom(...Object.keys(UNEVEN));
  property(
    [fc.array(axis, { minLength: 1, maxLength: 2 }), spacing, upTo(33, 15), kind, size, fc.boolean(), fc.boolean()],
    (axes, spacing, channels, kind, size, isPlanar, isLopsided) => {
      const [sizes, kernel, before, after] = axes[0].map((_, field) => axes.map((a) => a[field]));
      const settings = { ...spacing, padding: before.map((amount, a) => [amount, after[a]]) };
      // Channels of very different scales, with weights that make up for it.
      const scales = sample([1, channels, ...kernel.map(() => 1)], 4, { low: -8, high: 0 })
        .mul(+isLopsided)
        .exp();
      const values = UNEVEN[kind](sample([1, channels, ...sizes], 1), sample([1, 1, ...sizes], 3).gt(0.93), size);
      const x = isPlanar ? values.mul(scales) : channelsLast(values.mul(scales));
      const weight = sample([24, channels, ...kernel], 2)
        .div(scales)
        .div(1000);
      const conv = `conv${axes.length}d`;
      const error = wide(x[conv](weight, settings))
        .sub(wide(x)[conv](wide(weight), settings))
        .abs();
      const channelWeights = wide(weight)
        .abs()
        .max([0, ...kernel.map((_, a) => 2 + a)], { keepDim: true });
      const terms = wide(x).abs().mul(channelWeights).max(1, { keepDim: true }).pad(settings.padding);
      const largest = terms[`maxPool${axes.length}d`](kernel, { stride: 1, ...spacing });
      const bound = largest.mul(1e-4 * Math.sqrt(weight.size / 24));
      assert.equal(count(error.le(bound)), error.size, `${error.div(bound).max().item()} times the bound`);
    },
    60,
  );
});

test("filters of one sign, of whole numbers or of short fractions give exact signs and counts", () => {
  const mask = sample([1, 16, 20, 20], 1).gt(0).cast("float32");
  const whole = sample([16, 16, 3, 3], 2).mul(40).round();
  for (const weight of [ones([16, 16, 3, 3]), whole, whole.div(8).round().div(8)]) {
    const run = (x, w) =>
      vjp(
        (a, b) => a.conv2d(b, { padding: 1 }),
        [x, w],
        whole.flatten().repeat([3]).narrow(0, 0, 6400).reshape(x.shape).cast(x.dtype),
      );
    const [got, want] = [run(mask, weight), run(wide(mask), wide(weight))];
    assertClose(got.value, want.value);
    for (const i of [0, 1]) assertClose(got.grads[i], want.grads[i]);
  }
  // The windows are alike in size, but the only weights that most of them meet are tiny.
  const faint = sample([16, 16, 3, 3], 3, { low: 0 }).mul(tensor([1e-12, 1, 1e-12]));
  const stripes = tensor([1, 0]).repeat([10]).expand([1, 16, 20, 20]);
  assert.equal(count(stripes.conv2d(faint).le(0)), 0);
});

test("a masked filter does not see what lies under its zeros", () => {
  const weight = sample([16, 16, 3, 3], 1).sliceAssign(0, null, null, 2);
  const x = sample([1, 16, 24, 24], 2);
  const past = (t) => t.conv2d(weight, { padding: 1 }).slice(null, null, [0, 13]);
  assertClose(past(x.sliceAssign(1e9, null, null, [13, null])), past(x));
});

test("the weights' gradient takes no error from pixels whose cotangent is zero", () => {
  const [x, g, weight] = [sample([4, 24, 64], 1), sample([4, 24, 62], 2), sample([24, 24, 3], 3)];
  const slope = (t) => vjp((w) => t.conv1d(w), [weight], g.sliceAssign(0, null, null, [29, null])).grads[0];
  for (const fill of [-9999, 1e20]) assertClose(slope(x.sliceAssign(fill, null, null, [31, null])), slope(x), 1e-4);
});

test("the first call gives the bits of later ones, which use kept weights", () => {
  for (const [channels, side, outputs] of [
    [300, 8, 21],
    [19, 30, 70],
  ]) {
    const [x, weight] = [channelsLast(sample([1, channels, side, side], 1)), sample([outputs, channels, 3, 3], 2)];
    const calls = [0, 1, 2].map(() => x.conv2d(weight, { padding: 1, bias: sample([outputs], 3) }));
    assertClose(calls[0], calls[2]);
    assertClose(calls[0], wide(x).conv2d(weight, { padding: 1, bias: sample([outputs], 3) }), 1e-3);
  }
});

test("long filters, which go by FFT, keep loud parts of a signal out of quiet ones", () => {
  const channels = fc.constantFrom([1, 1, 1], [2, 1, 1], [1, 2, 3], [2, 2, 1]);
  const fill = fc.constantFrom(undefined, undefined, 0, -9999, 1e30, NaN);
  property(
    [upTo(900, 500), upTo(499, 0), upTo(499, 0), channels, fill],
    (taps, before, after, [groups, inputs, outputs], fill) => {
      const plain = sample([2, groups * inputs, 5000], 1);
      const x = fill === undefined ? plain : plain.sliceAssign(fill, 1, 0, [2500, 4100]);
      const weight = sample([groups * outputs, inputs, taps], 2).div(20);
      const settings = { padding: [[before, after]], groups, bias: sample([groups * outputs], 3) };
      const [got, want] = [x.conv1d(weight, settings), wide(x).conv1d(weight, settings)];
      const largest = x.abs().max(1, { keepDim: true }).pad(settings.padding).maxPool1d(taps, { stride: 1 }).add(1e-2);
      assertClose(got.isNan(), want.isNan());
      assert.equal(count(got.sub(want).abs().gt(largest.mul(1e-4))), 0);
    },
    12,
  );
});

test("a weight that is not finite reaches only its own outputs of a transposed convolution", () => {
  const spoiled = fc.constantFrom(Infinity, -Infinity, NaN);
  property(
    [upTo(5), upTo(4), upTo(2), upTo(1, 0), upTo(9), spoiled],
    (kernel, stride, dilation, padding, outputs, value) => {
      const x = sample([2, 3, 4, 6], 1, { low: 0.1 });
      const plain = sample([3, outputs, 2, kernel], 2);
      const place = [1, 0, 1, kernel >> 1];
      const settings = { stride, dilation, padding, bias: sample([outputs], 3) };
      const reached = x.convTranspose2d(plain.mul(0).sliceAssign(1, ...place), { ...settings, bias: null }).gt(0);
      const want = x.convTranspose2d(plain, settings).maskedFill(reached, value);
      assertClose(x.convTranspose2d(plain.sliceAssign(value, ...place), settings), want, 1e-5);
    },
    40,
  );
  const weight = tensor([[[Infinity, 1, 1]]]);
  assertClose(grad((x) => x.conv1d(weight).sum())(ones([1, 1, 5])), [Infinity, Infinity, Infinity, 2, 1]);
});
