import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, viewsOf } from "../../support/check.js";
import { ArgumentError, OutOfMemoryError, ones, ShapeError, tensor, vjp, zeros } from "../../support/lib.js";
import { assertGradients, channelsLast, naiveConv } from "../../support/spatial.js";

const upTo = (max, min = 1) => fc.integer({ min, max });
const peakOf = (t) => t.abs().max().item() || 1;
const assertNear = (got, want, tolerance, note) =>
  assertClose(got.div(peakOf(want)), want.div(peakOf(want)), tolerance, note);

/** Each axis is `[extra size, kernel, stride, padding, dilation]`. */
function assertConv(axes, [batch, groups, inputs, outputs], { dtype = "float32", arrange = (x) => x } = {}) {
  const [extras, kernel, stride, padding, dilation] = axes[0].map((_, field) => axes.map((axis) => axis[field]));
  const sizes = extras.map((extra, a) => Math.max((kernel[a] - 1) * dilation[a] - 2 * padding[a], 0) + extra);
  const x = arrange(sample([batch, groups * inputs, ...sizes], 1, { dtype }));
  const weight = sample([groups * outputs, inputs, ...kernel], 2, { dtype });
  const bias = sample([groups * outputs], 3, { dtype });
  const settings = { stride, padding, dilation, groups };
  const conv = (a, b) => a[`conv${axes.length}d`](b, { ...settings, bias });
  const g = arrange(sample(conv(x, weight).shape, 4, { dtype }));
  const { value, grads } = vjp(conv, [x, weight], g);
  const [y, dx, dw] = naiveConv(x, weight, g, settings);
  const tolerance = dtype === "float32" ? 3e-5 : 1e-13;
  assertNear(value, y.add(bias.reshape([-1, ...kernel.map(() => 1)])), tolerance, "value");
  assertNear(grads[0], dx, tolerance, "input gradient");
  assertNear(grads[1], dw, tolerance, "weight gradient");
}

const arrangement = fc.constantFrom((x) => x, channelsLast);
const axesOf = (axis, most) => fc.array(axis, { minLength: 1, maxLength: most });

test("any window agrees with plain loops", () => {
  const axis = fc.tuple(upTo(6), upTo(3), upTo(4), upTo(3, 0), upTo(3));
  const channels = fc.tuple(upTo(2), upTo(3), upTo(5), upTo(9));
  property(
    [axesOf(axis, 3), channels, fc.constantFrom("float32", "float64"), arrangement],
    (axes, counts, dtype, arrange) => assertConv(axes, counts, { dtype, arrange }),
    80,
  );
});

test("padding in pairs equals padding the input, and crops a transposed convolution", () => {
  const axis = fc.tuple(upTo(12, 5), upTo(3), upTo(3), upTo(4, 0), upTo(4, 0), upTo(2));
  const channels = fc.constantFrom([1, 3, 2], [1, 16, 16], [8, 1, 1], [2, 2, 5]);
  property([axesOf(axis, 2), channels, arrangement], (axes, [groups, inputs, outputs], arrange) => {
    const [sizes, kernel, stride, before, after, dilation] = axes[0].map((_, field) => axes.map((a) => a[field]));
    const padding = before.map((amount, a) => [amount, after[a]]);
    const x = arrange(sample([2, groups * inputs, ...sizes], 1));
    const weight = sample([groups * outputs, inputs, ...kernel], 2);
    const settings = { stride, dilation, groups };
    const [conv, transposed] = [`conv${axes.length}d`, `convTranspose${axes.length}d`];
    const g = x.pad(padding)[conv](weight, settings);
    const got = vjp((a, b) => a[conv](b, { ...settings, padding }), [x, weight], g);
    const want = vjp((a, b) => a.pad(padding)[conv](b, settings), [x, weight], g);
    assertNear(got.value, want.value, 3e-5);
    for (const i of [0, 1]) assertNear(got.grads[i], want.grads[i], 3e-5);
    const whole = g[transposed](weight, settings);
    if (padding.some(([first, last], a) => first + last >= whole.shape[2 + a])) return;
    const cropped = whole.pad(padding.map((pair) => pair.map((amount) => -amount)));
    assertNear(g[transposed](weight, { ...settings, padding }), cropped, 3e-5);
  });
  const [x, weight] = [ones([1, 1, 3, 3]), ones([1, 1, 1, 1])];
  assert.deepEqual(x.conv2d(weight, { padding: [1, [0, 3]] }).shape, [1, 1, 5, 6]);
  for (const padding of [[1, 1, 1, 1], [[1, 1]], [[1, 1, 1], [1]], [[1, -1], 0], [[0.5, 1], 0]])
    assert.throws(() => x.conv2d(weight, { padding }), ArgumentError);
});

test("depthwise filters agree with plain loops", () => {
  const axis = fc.tuple(upTo(21), fc.constantFrom(3, 3, 3, 1, 5), upTo(2), upTo(2, 0), fc.constantFrom(1, 1, 2));
  const channels = fc.tuple(upTo(2), upTo(9, 2), fc.constant(1), fc.constantFrom(1, 1, 2));
  property(
    [fc.tuple(axis, axis), channels, arrangement],
    (axes, counts, arrange) => assertConv(axes, counts, { arrange }),
    80,
  );
  assertConv(
    [
      [70, 3, 1, 1, 1],
      [71, 3, 1, 1, 1],
    ],
    [1, 9, 1, 1],
  );
  assertConv(
    [
      [30, 3, 2, 1, 1],
      [31, 3, 2, 1, 1],
    ],
    [1, 67, 1, 1],
    { arrange: channelsLast },
  );
  assertConv([[9001, 4, 3, 2, 1]], [1, 2, 1, 1]);
});

test("long strides, whose transposes take many phases at once, agree with plain loops", () => {
  const axis = fc.tuple(upTo(90), upTo(22), upTo(11, 2), upTo(6, 0), fc.constantFrom(1, 1, 1, 2));
  const channels = fc.tuple(upTo(2), fc.constant(1), fc.constantFrom(1, 1, 3, 8, 17), fc.constantFrom(2, 19));
  property([axis, channels, arrangement], (width, counts, arrange) => assertConv([width], counts, { arrange }), 80);
  assertConv(
    [
      [5, 4, 2, 1, 1],
      [30, 6, 3, 2, 1],
    ],
    [2, 1, 9, 17],
    { arrange: channelsLast },
  );
});

test("many channels, which are read in place with no padded copy, agree with plain loops", () => {
  const axis = fc.tuple(upTo(11), upTo(5), upTo(2), upTo(4, 0), fc.constantFrom(1, 1, 2));
  const channels = fc.constantFrom([2, 1, 17, 9], [1, 2, 9, 5], [2, 18, 1, 1]);
  property([axesOf(axis, 2), channels], (axes, counts) => assertConv(axes, counts, { arrange: channelsLast }), 50);
  for (const counts of [
    [1, 1, 16, 20],
    [1, 16, 1, 1],
  ])
    assertConv(
      [
        [3, 3, 1, 1, 1],
        [7, 3, 1, 1, 1],
        [8, 3, 1, 2, 1],
      ],
      counts,
      { arrange: channelsLast },
    );
});

test("a width of one agrees with plain loops", () => {
  for (const counts of [
    [2, 1, 24, 24],
    [2, 8, 1, 1],
    [1, 2, 3, 9],
  ]) {
    for (const stride of [1, 2])
      assertConv(
        [
          [70, 5, stride, 2, 1],
          [1, 1, 1, 0, 1],
        ],
        counts,
        { arrange: channelsLast },
      );
  }
});

test("layers that are wide enough for Winograd agree with plain loops", () => {
  const plain = [3, 1, 1, 1];
  for (const [axes, counts] of [
    [
      [
        [9, ...plain],
        [14, ...plain],
      ],
      [2, 1, 17, 66],
    ],
    [
      [
        [31, ...plain],
        [34, ...plain],
      ],
      [2, 1, 9, 13],
    ],
    [
      [
        [11, 5, 1, 2, 1],
        [15, 5, 1, 0, 1],
      ],
      [1, 1, 13, 19],
    ],
    [
      [
        [21, 5, 2, 2, 1],
        [30, 4, 2, 1, 1],
      ],
      [1, 1, 14, 24],
    ],
    [
      [
        [31, 7, 2, 3, 1],
        [31, 7, 2, 3, 1],
      ],
      [1, 1, 3, 33],
    ],
    [
      [
        [15, 3, 1, 2, 2],
        [22, 3, 1, 0, 3],
      ],
      [1, 1, 12, 21],
    ],
    [
      [
        [3, 2, 2, 1, 1],
        [7, ...plain],
        [8, ...plain],
      ],
      [1, 1, 11, 18],
    ],
    [
      [
        [3, 1, 2, 1, 1],
        [59, 8, 3, 2, 1],
      ],
      [1, 1, 23, 40],
    ],
    [[[101, ...plain]], [1, 1, 41, 43]],
  ]) {
    assertConv(axes, counts);
  }
});

test("few outputs split among threads leave a narrow last block", () => {
  const x = sample([1, 64, 16, 16], 1);
  for (let outputs = 5; outputs <= 19; outputs++) {
    const weight = sample([outputs, 64, 3, 3], 2);
    const g = sample([1, outputs, 16, 16], 3);
    const [got, want] = ["float32", "float64"].map((dtype) =>
      vjp((w) => x.conv2d(w, { padding: 1 }), [weight.cast(dtype)], g.cast(dtype)),
    );
    assertNear(got.value, want.value, 3e-5);
    assertNear(got.grads[0], want.grads[0], 3e-5);
  }
});

test("one weight serves several strides, sizes and dtypes", () => {
  const weight = sample([24, 16, 5, 5], 1);
  for (const [height, stride] of [
    [24, 1],
    [24, 2],
    [24, [2, 1]],
    [24, [1, 2]],
    [1, 1],
  ]) {
    const x = sample([2, 16, height, 32], 2);
    const settings = { stride, padding: 2 };
    assertNear(x.conv2d(weight, settings), x.cast("float64").conv2d(weight, settings), 3e-5);
  }
});

test("NaN and infinity reach just the outputs that they touch", () => {
  const weight = sample([32, 32, 3, 3], 1, { low: 0.1 });
  for (const value of [NaN, Infinity]) {
    const x = sample([1, 32, 16, 16], 2).sliceAssign(value, 0, 3, 5, 6);
    const both = (t) =>
      vjp((w) => t.conv2d(w, { padding: 1 }), [weight.cast(t.dtype)], ones([1, 32, 16, 16], { dtype: t.dtype }));
    const [got, want] = [both(x), both(x.cast("float64"))];
    assert.equal(got.value.isFinite().logicalNot().sum().item(), 32 * 9);
    assertClose(got.value, want.value, 1e-4);
    assertClose(got.grads[0], want.grads[0], 1e-4);
  }
});

test("an infinite weight meets the padding alike in either memory order", () => {
  const x = sample([1, 16, 5, 6], 1);
  for (const groups of [1, 16]) {
    const weight = sample([16, 16 / groups, 3, 3], 2).sliceAssign(Infinity, 3, 0, 0, 1);
    const conv = (t) => t.conv2d(weight, { groups, padding: 1 });
    for (const arranged of [x, channelsLast(x)]) assertClose(conv(arranged), conv(x.cast("float64")), 1e-4);
  }
});

test("views give what their copies give", () => {
  const [x, weight] = [sample([2, 6, 7, 9], 1), sample([6, 3, 3, 2], 2)];
  for (const op of ["conv2d", "convTranspose2d"]) {
    const settings = { groups: 2, stride: 2, padding: 1 };
    const want = x[op](weight, settings);
    for (const view of viewsOf(x)) for (const other of viewsOf(weight)) assertClose(view[op](other, settings), want);
  }
});

test("quantized weights give what their values give", () => {
  const x = sample([2, 16, 6, 7], 1);
  const formats = [
    {},
    { dim: 0 },
    { dim: 1, mode: "affine" },
    { dim: 0, bits: 4 },
    { dim: 1, blockSize: 8 },
    { blockSize: 2 },
  ];
  for (const format of formats) {
    for (const [op, groups, side] of [
      ["conv2d", 1, 3],
      ["conv2d", 1, 1],
      ["conv2d", 2, 3],
      ["conv2d", 16, 3],
      ["convTranspose2d", 1, 3],
      ["convTranspose2d", 1, 1],
      ["convTranspose2d", 2, 2],
    ]) {
      const weight = sample([16, 16 / groups, side, side], 2).quantize(format);
      const settings = { groups, stride: 2, bias: sample([16], 3) };
      const run = (w) => vjp((t) => t[op](w, settings), [x], x[op](weight.dequantize(), settings));
      const [got, want] = [run(weight), run(weight.dequantize())];
      const note = `${op} ${groups} ${side} ${JSON.stringify(format)}`;
      assertNear(got.value, want.value, 0.02, note);
      assertNear(got.grads[0], want.grads[0], 0.02, note);
      for (const codes of [x.quantize({ mode: "affine" }), x.quantize({ dim: 1 })])
        assertNear(codes[op](weight, settings), codes.dequantize()[op](weight.dequantize(), settings), 1e-5, note);
    }
  }
});

test("wide quantized layers give what their values give, by whichever method is fastest", () => {
  const format = fc.constantFrom({ dim: 0 }, { mode: "affine" }, { dim: 0, bits: 4 });
  const sizes = fc.constantFrom(
    [
      [19, 22],
      [3, 3],
    ],
    [
      [7, 6],
      [3, 3],
    ],
    [[70], [7]],
    [
      [9, 9],
      [1, 1],
    ],
  );
  property(
    [format, sizes, upTo(40, 15), upTo(70, 9), arrangement],
    (format, [size, kernel], inputs, outputs, arrange) => {
      const x = arrange(sample([2, inputs, ...size], 1, { low: -0.2 }));
      const weight = sample([outputs, inputs, ...kernel], 2).quantize(format);
      const conv = (a, b) => a[`conv${size.length}d`](b, { padding: 1, bias: sample([outputs], 3) });
      const exact = (a) => conv(a.cast("float64"), weight.cast("float64"));
      assertNear(conv(x, weight), exact(x), 0.02);
      for (const codes of [x.quantize({ mode: "affine" }), x.quantize()])
        assertNear(conv(codes, weight), exact(codes), 3e-5);
    },
    30,
  );
});

test("gradients nest", () => {
  const inputs = [[2, 4, 5, 4], [4, 2, 3, 2], [4]].map((shape, seed) => sample(shape, seed, { dtype: "float64" }));
  for (const op of ["conv2d", "convTranspose2d"])
    assertGradients(
      (x, weight, bias) => x[op](weight, { bias, groups: 2, stride: [2, 1], padding: 1 }).square(),
      inputs,
    );
});

test("integers are exact, and wrap", () => {
  const [x, weight] = [[[100, 100, -3]], [[[2, 1]]]].map((data) => tensor(data, { dtype: "int8" }));
  assert.deepEqual(x.conv1d(weight).data(), Int8Array.of(44, -59));
});

test("with no channels, the result is the bias", () => {
  assert.deepEqual(
    zeros([1, 0, 2])
      .conv1d(zeros([2, 0, 1]), { bias: tensor([1, 2]) })
      .toArray(),
    [
      [
        [1, 1],
        [2, 2],
      ],
    ],
  );
});

test("extreme settings work or are refused", () => {
  const [x, weight] = [ones([1, 2, 3, 3]), ones([2, 2, 3, 3])];
  const most = 2 ** 31 - 1;
  assert.deepEqual(x.conv2d(weight, { stride: most }).toArray(), [[[[18]], [[18]]]]);
  assert.throws(() => x.conv2d(weight, { padding: most }), ShapeError);
  assert.throws(() => x.conv2d(weight, { dilation: most }), ShapeError);
  assert.throws(() => x.convTranspose2d(weight, { stride: most }), ShapeError);
  assert.throws(() => x.conv2d(weight, { padding: 16000 }), OutOfMemoryError);
  assert.throws(() => x.conv2d(weight, { padding: "same", stride: 2 }), ArgumentError);
  assert.throws(() => x.conv2d(weight, { padding: "full" }), ArgumentError);
  assert.throws(() => x.conv2d(weight, { stride: [1, 1, 1] }), ArgumentError);
});
