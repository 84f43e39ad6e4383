import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, viewsOf } from "../../support/check.js";
import { ArgumentError, linspace, meshgrid, ShapeError, stack, tensor } from "../../support/lib.js";
import { assertGradients, channelsLast } from "../../support/spatial.js";

const side = fc.integer({ min: 2, max: 21 });

test("resizing is the same in any memory order, and as sampling an even grid", () => {
  property(
    [side, side, side, side, side, fc.constantFrom("bilinear", "bicubic")],
    (channels, height, width, rows, cols, mode) => {
      const x = sample([1, channels, height, width], 1);
      const grid = stack(meshgrid([linspace(-1, 1, rows), linspace(-1, 1, cols)]).reverse(), -1).unsqueeze(0);
      const want = x.gridSample(grid, { mode, paddingMode: "border", alignCorners: true });
      for (const view of [x, channelsLast(x), x.cast("float64"), ...viewsOf(x)])
        assertClose(view.interpolate({ size: [rows, cols], mode, alignCorners: true }), want, 2e-5);
    },
    40,
  );
});

test("antialiasing gives PyTorch's values", () => {
  const x = tensor([[[[0, 1, 4, 9, 16, 25, 36]]]]);
  assertClose(x.interpolate({ size: [1, 3], mode: "bilinear", antialias: true }), [1.2857143, 9.9411765, 27.0], 1e-6);
  assertClose(
    x.interpolate({ size: [1, 3], mode: "bicubic", antialias: true }),
    [0.6774194, 9.3638584, 28.0645161],
    1e-6,
  );
});

test("bytes are rounded and clamped", () => {
  const x = tensor([[[[0, 0, 255, 255]]]], { dtype: "uint8" });
  const settings = { size: [1, 9], mode: "bicubic" };
  assertClose(x.interpolate(settings), x.cast("float32").interpolate(settings).round().clamp(0, 255));
});

test("points that are not finite give what PyTorch gives", () => {
  const x = tensor([
    [
      [
        [1, 2],
        [3, 4],
      ],
    ],
  ]);
  const grid = tensor([
    [
      [
        [NaN, 0],
        [Infinity, 0],
        [1e30, 0],
      ],
    ],
  ]);
  assertClose(x.gridSample(grid), [NaN, NaN, 0]);
  assertClose(x.gridSample(grid, { paddingMode: "border" }), [2, 3, 3]);
  assertClose(x.gridSample(grid, { mode: "nearest" }), [0, 0, 0]);
  assertClose(x.gridSample(grid, { mode: "nearest", paddingMode: "border" }), [1, 2, 2]);
  assertClose(x.gridSample(grid, { mode: "bicubic", paddingMode: "border" }), [NaN, NaN, 3]);
});

test("gradients nest", () => {
  const dtype = "float64";
  const [x, grid] = [sample([2, 3, 4, 5], 1, { dtype }), sample([2, 3, 3, 2], 2, { dtype }).mul(1.5)];
  for (const mode of ["nearest", "area", "bilinear", "bicubic"])
    assertGradients((t) => t.interpolate({ size: [7, 3], mode }).square(), [x]);
  for (const mode of ["bilinear", "nearest", "bicubic"]) {
    for (const paddingMode of ["zeros", "border", "reflection"])
      assertGradients((t, points) => t.gridSample(points, { mode, paddingMode }).square(), [x, grid]);
  }
  assertGradients(
    (t, points) => t.gridSample(points).square(),
    [sample([1, 2, 3, 3, 4], 3, { dtype }), sample([1, 2, 2, 2, 3], 4, { dtype })],
  );
});

test("settings that do not fit are refused", () => {
  const x = sample([1, 1, 2, 2], 1);
  for (const scaleFactor of [0, -1, 0.1, Infinity, NaN, 1e12, [], [1, 2, 3], "2"])
    assert.throws(() => x.interpolate({ scaleFactor }), ArgumentError);
  assert.throws(() => x.interpolate({ size: 3, alignCorners: true }), ArgumentError);
  assert.throws(() => x.interpolate({ size: 3, mode: "linear" }), ShapeError);
  assert.throws(() => x.interpolate({ size: 2 ** 30 }), ShapeError);
});
