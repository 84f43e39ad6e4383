// Batch norm in training, against its definition in float64 ops.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { BatchNorm1d, BatchNorm2d } from "smolder-tensor/nn";
import { assertClose, property, sample } from "../../support/check.js";
import { grad } from "../../support/lib.js";

const DIMS = [0, 2, 3];

function reference(input, { weight, bias }) {
  const x = input.cast("float64");
  const distance = x.sub(x.mean(DIMS, { keepDim: true }));
  const standard = distance.div(distance.square().mean(DIMS, { keepDim: true }).add(1e-5).sqrt());
  return standard.mul(weight.reshape([-1, 1, 1])).add(bias.reshape([-1, 1, 1]));
}

const inOrder = (x, order) =>
  x
    .permute(order)
    .contiguous()
    .permute(order.map((_, dim) => order.indexOf(dim)));
const orders = fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 });
const shapes = fc.tuple(
  ...[
    [2, 5],
    [1, 19],
    [1, 12],
    [2, 17],
  ].map(([min, max]) => fc.integer({ min, max })),
);

test("values, statistics and gradients are right in any layout, also far from zero", () => {
  const check = (shape, order, mean) => {
    const x = inOrder(sample(shape, 1, { low: mean - 1, high: mean + 1 }), order);
    const parameters = { weight: sample([shape[1]], 2), bias: sample([shape[1]], 3) };
    const layer = new BatchNorm2d(shape[1], { momentum: 1 });
    const fused = (input, given) => layer.withParameters(given, () => layer.forward(input));
    assertClose(fused(x, parameters), reference(x, parameters), 1e-5);
    assertClose(layer.running_mean, x.cast("float64").mean(DIMS), 1e-6);
    assertClose(layer.running_var, x.cast("float64").variance(DIMS), 1e-5);

    const cotangent = sample(shape, 4);
    const [got, want] = [fused, reference].map((f) =>
      grad(({ input, ...given }) => f(input, given).mul(cotangent).sum())({ input: x, ...parameters }),
    );
    for (const name in want) assertClose(got[name], want[name], 1e-4, name);
  };
  property([shapes, orders, fc.constantFrom(0, 1.5, -1000)], check, 40);
});

test("it has second derivatives", () => {
  const x = sample([3, 2, 2, 2], 1, { dtype: "float64" });
  const layer = new BatchNorm2d(2);
  const second = (f) =>
    grad((outer) =>
      grad((inner) => f(inner).sin().sum())(outer)
        .square()
        .sum(),
    )(x);
  assertClose(
    second((input) => layer.forward(input)),
    second((input) => reference(input, layer)),
    1e-9,
  );
});

test("half floats take their statistics in float32", () => {
  const x = sample([300, 2], 1, { low: 0, high: 2000, dtype: "float16" });
  const layer = new BatchNorm1d(2, { affine: false, momentum: 1 });
  assert.equal(layer.forward(x).dtype, "float16");
  assertClose(layer.running_var, x.cast("float64").variance(0), 1e-5);
});
