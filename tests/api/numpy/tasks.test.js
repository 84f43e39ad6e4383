// The tasks of docs/numpy.md, against NumPy, SciPy and torchvision. generate.py writes what those give.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadNpz } from "smolder-tensor/io";
import { assertClose, sample } from "../../support/check.js";
import { ArgumentError, arange, grad, hannWindow, melFilterBank, ones, stack, tensor } from "../../support/lib.js";

const want = await loadNpz(new URL("expected.npz", import.meta.url));

test("histograms are NumPy's", () => {
  const { counts, edges } = want.samples.histogram(24, { range: [-3, 3] });
  assertClose(counts, want.counts);
  assertClose(edges, want.edges, 1e-7);
  assertClose(want.samples.histogram(10, { density: true }).counts, want.density, 1e-6);
});

test("quantiles are NumPy's", () => {
  assertClose(want.samples.quantile(tensor([0.25, 0.5, 0.75]), 1), want.quartiles, 2e-7);
});

test("unique counts are NumPy's", () => {
  const { values, counts } = want.labels.unique();
  assertClose(values, want.values);
  assertClose(counts, want.occurrences);
});

test("least squares are SciPy's, and of least norm", () => {
  const { x, y } = want;
  assertClose(stack([x.onesLike(), x, x.square()], 1).lstsq(y), want.parabola, 2e-5);
  assertClose(want.deficient.lstsq(y.slice([0, 12])), want.shortest, 1e-12);
  assertClose(want.deficient.cast("float32").lstsq(y.slice([0, 12])), want.shortest, 1e-5);
});

test("a long float32 fit keeps its rank, and a repeated column still adds none", () => {
  const x = sample([200_000], 1, { low: 0, high: 100 });
  assertClose(stack([x.onesLike(), x], 1).lstsq(x.mul(2).add(5)), [5, 2], 1e-3);
  assert.equal(
    stack([ones([200_000]), x, x.mul(3)], 1)
      .matrixRank()
      .item(),
    2,
  );
});

test("a 2-D FFT filter is SciPy's", () => {
  const { image } = want;
  const [height, width] = image.shape;
  const rows = arange(0, height)
    .sub(height >> 1)
    .ifftShift()
    .div(height);
  const cols = arange(0, (width >> 1) + 1).div(width);
  const gain = rows
    .unsqueeze(1)
    .hypot(cols)
    .mul(Math.PI * 1.5)
    .square()
    .mul(-2)
    .exp();
  assertClose(
    image
      .rfft2()
      .mul(gain.unsqueeze(-1))
      .irfft2({ s: [height, width] }),
    want.blurred,
    1e-6,
  );
});

test("an STFT, filtered and inverted, is SciPy's", () => {
  const framing = { hopLength: 16, window: hannWindow(64) };
  const spectrum = want.sound.stft(64, framing);
  assertClose(spectrum, want.spectrum, 1e-5);
  assertClose(spectrum.istft(64, { ...framing, length: 600 }), want.sound, 1e-5);
  const muffled = spectrum.sliceAssign(0, [8, null]).istft(64, { ...framing, length: 600 });
  assertClose(muffled.slice([32, -48]), want.muffled, 1e-5);
});

test("mel filters are those of transformers", () => {
  assertClose(melFilterBank(65, 10, 16000), want.htk, 1e-7);
  assertClose(
    melFilterBank(65, 10, 16000, { fMin: 50, fMax: 7000, melScale: "slaney", norm: "slaney" }),
    want.slaney,
    1e-9,
  );
  for (const args of [
    [1, 10, 16000],
    [65, 0, 16000],
    [65, 10, 0],
    [65, 10, 16000, { fMin: 9000 }],
    [65, 10, 16000, { norm: "l2" }],
  ])
    assert.throws(() => melFilterBank(...args), ArgumentError);
});

test("non-maximum suppression is torchvision's", () => {
  const { boxes, scores, classes } = want;
  assertClose(boxes.nms(scores, 0.4), want.kept);
  const apart = boxes.add(classes.mul(boxes.max().add(1)).unsqueeze(1));
  assertClose(apart.nms(scores, 0.4), want.keptByClass);
});

test("float64 special functions are SciPy's", () => {
  assertClose(want.reals.lgamma(), want.lgamma, 2e-14);
  assertClose(want.reals.digamma(), want.digamma, 2e-14);
  assertClose(grad((x) => x.digamma().sum())(want.reals), want.trigamma, 2e-14);
  assertClose(want.chances.erfinv(), want.erfinv, 1e-15);
});

test("distances of close points, and a matrix exponential, are SciPy's", () => {
  assertClose(want.points.cdist(want.points), want.distances, 1e-8);
  assertClose(want.generator.matrixExp(), want.exponential, 1e-12);
});
