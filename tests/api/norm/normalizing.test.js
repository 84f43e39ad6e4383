// The fused row and channel kernels, against the same formulas in float64 and in plain ops.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, viewsOf } from "../../support/check.js";
import { full, grad, tensor, vjp } from "../../support/lib.js";

const seed = fc.nat(1e6);
const length = fc.constantFrom(1, 2, 3, 4, 5, 15, 16, 17, 33, 511, 512, 513, 1030);
const KEEP = { keepDim: true };

/** Checks values and gradients, with the first input also as views. */
function assertSame(fused, plain, inputs, tolerance) {
  const cotangent = sample(fused(...inputs).shape, 7);
  const want = vjp(
    plain,
    inputs.map((t) => t.cast("float64")),
    cotangent.cast("float64"),
  );
  for (const view of [inputs[0], ...viewsOf(inputs[0])]) {
    const got = vjp(fused, inputs.with(0, view), cotangent);
    assertClose(got.value, want.value, tolerance, "value");
    for (const [i, gradient] of got.grads.entries())
      assertClose(gradient, want.grads[i], 5 * tolerance, `gradient ${i}`);
  }
}

function plainLogSoftmax(x, dim) {
  return x.sub(x.exp().sum(dim, KEEP).log());
}

function standardized(x, dims, eps) {
  const centered = x.sub(x.mean(dims, KEEP));
  return centered.div(centered.square().mean(dims, KEEP).add(eps).sqrt());
}

test("softmax and logSoftmax over any dim", () => {
  property(
    [length, fc.nat(2), seed],
    (length, dim, seed) => {
      const x = sample([2, 3, 2].with(dim, length), seed, { low: -9, high: 9 });
      assertSame(
        (t) => t.softmax(dim),
        (t) => plainLogSoftmax(t, dim).exp(),
        [x],
        1e-6,
      );
      assertSame(
        (t) => t.logSoftmax(dim),
        (t) => plainLogSoftmax(t, dim),
        [x],
        1e-6,
      );
    },
    25,
  );
});

test("layerNorm and rmsNorm, at the edges of the weight's partial sums", () => {
  property(
    [fc.constantFrom(1, 15, 16, 17, 33), length, seed],
    (rows, length, seed) => {
      const inputs = [
        sample([rows, length], seed, { high: 3 }),
        sample([length], seed + 1),
        sample([length], seed + 2),
      ];
      assertSame(
        (x, weight, bias) => x.layerNorm({ weight, bias, eps: 0.1 }),
        (x, weight, bias) => standardized(x, -1, 0.1).mul(weight).add(bias),
        inputs,
        2e-6,
      );
      assertSame(
        (x, weight) => x.rmsNorm({ weight, eps: 0.1 }),
        (x, weight) => x.div(x.square().mean(-1, KEEP).add(0.1).sqrt()).mul(weight),
        inputs.slice(0, 2),
        2e-6,
      );
    },
    20,
  );
});

test("batchNorm with the batch's own statistics, and groupNorm, in either memory order", () => {
  const size = fc.constantFrom(1, 2, 5, 9);
  property(
    [size, size, fc.boolean(), seed],
    (half, width, isChannelsLast, seed) => {
      const channels = 2 * half;
      const image = sample([3, 2, width, channels], seed).permute([0, 3, 1, 2]);
      const inputs = [
        isChannelsLast ? image : image.contiguous(),
        sample([channels], seed + 1),
        sample([channels], seed + 2),
      ];
      const affine = (x, weight, bias) => x.mul(weight.reshape([-1, 1, 1])).add(bias.reshape([-1, 1, 1]));
      const dims = [0, 2, 3];
      assertSame(
        (x, weight, bias) => x.batchNorm(x.mean(dims), x.variance(dims, { correction: 0 }), { weight, bias, eps: 0.1 }),
        (x, ...rest) => affine(standardized(x, dims, 0.1), ...rest),
        inputs,
        2e-6,
      );
      assertSame(
        (x, weight, bias) => x.groupNorm(2, { weight, bias, eps: 0.1 }),
        (x, ...rest) => affine(standardized(x.reshape([3, 2, -1]), -1, 0.1).reshape(x.shape), ...rest),
        inputs,
        2e-6,
      );
    },
    20,
  );
});

test("groupNorm of large channels-last images", () => {
  for (const batch of [1, 2]) {
    const x = sample([batch, 41, 35, 12], batch, { low: 2, high: 4 })
      .mul(sample([12], 3))
      .permute([0, 3, 1, 2]);
    const [weight, bias] = [sample([12], 4), sample([12], 5)];
    for (const groups of [1, 3, 12]) {
      const normalized = (image) => image.groupNorm(groups, { weight, bias });
      assertClose(normalized(x), normalized(x.cast("float64").contiguous()), 1e-5);
      const slope = grad((image) => normalized(image).sin().sum());
      assertClose(slope(x), slope(x.cast("float64").contiguous()), 1e-4);
    }
  }
});

test("logSoftmax and crossEntropy keep the digits of a small loss", () => {
  for (const [dtype, margin] of [
    ["float32", 18],
    ["float64", 40],
  ]) {
    const logits = tensor([[-margin, 0, -margin]], { dtype });
    const loss = Math.log1p(2 * Math.exp(-margin));
    assertClose([logits.logSoftmax(1).data()[1] / loss], [-1], 1e-5);
    assertClose([logits.crossEntropy(tensor([1], { dtype: "int32" })).item() / loss], [1], 1e-5);
  }
});

test("crossEntropy with classes", () => {
  property(
    [length, seed],
    (classes, seed) => {
      const target = sample([5], seed, { low: 0, high: classes, dtype: "int32" });
      assertSame(
        (x) => x.crossEntropy(target, { reduction: "none" }),
        (x) => plainLogSoftmax(x, 1).gather(1, target.unsqueeze(1)).squeeze(1).neg(),
        [sample([5, classes], seed + 1, { low: -9, high: 9 })],
        1e-6,
      );
    },
    15,
  );
});

test("layerNorm keeps its digits under a large mean, and gives zeros for a constant row", () => {
  for (const mean of [10, 1e4, -1e7, 1e22]) {
    const x = sample([3, 777], 1, { low: mean, high: mean + 4 + Math.abs(mean) * 1e-6 });
    assertClose(x.layerNorm(), standardized(x.cast("float64"), -1, 1e-5), 1e-6, `${mean}`);
    assertClose(full([777], mean + 0.1).layerNorm(), new Float32Array(777));
  }
});

test("softmax of a long row sums to 1, and gives masked entries exactly 0", () => {
  const x = sample([400_000], 1);
  const y = x.maskedFill(x.lt(-0.9), -Infinity).softmax();
  assertClose(y.cast("float64").sum(), [1], 3e-7);
  assert.equal(y.eq(0).ne(x.lt(-0.9)).sum().item(), 0);
  assertClose(tensor([0, -200]).logSoftmax(), [0, -200]);
});

/** Every way to spell `labels` in `steps` outputs, as a mask of shape [ways, steps, classes]. */
function alignments(labels, steps, classes) {
  const paths = Array.from({ length: classes ** steps }, (_, code) =>
    Array.from({ length: steps }, (_, step) => Math.floor(code / classes ** step) % classes),
  );
  const spelt = paths.filter((path) => `${path.filter((c, step) => c !== 0 && c !== path[step - 1])}` === `${labels}`);
  return tensor(spelt, { dtype: "int32" }).oneHot(classes);
}

test("ctcLoss is the sum over all alignments", () => {
  const labels = fc.array(fc.integer({ min: 1, max: 2 }), { maxLength: 3 });
  property(
    [labels, fc.integer({ min: 5, max: 6 }), seed],
    (labels, steps, seed) => {
      const ways = alignments(labels, steps, 3);
      const whole = (values) => tensor(values, { dtype: "int32" });
      const counts = [whole([6, steps]), whole([1, labels.length])];
      assertSame(
        (x) => x.ctcLoss(whole([2, ...labels]), ...counts, { reduction: "none" }).slice(1),
        (x) =>
          ways
            .mul(x.slice([0, steps], 1))
            .sum([1, 2])
            .exp()
            .sum()
            .log()
            .neg(),
        [sample([6, 2, 3], seed, { low: -4, high: 0 })],
        1e-6,
      );
    },
    15,
  );
});
