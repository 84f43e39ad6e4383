// Every gradient, and every gradient's gradient, against central differences in float64.
import assert from "node:assert/strict";
import { test } from "node:test";
import { buildArgs, invoke, replaceAt } from "../../conformance/run.mjs";
import { at, calls, outputsOf, pathsIn, someOfEach } from "../../support/calls.js";
import { sample } from "../../support/check.js";
import * as lib from "../../support/lib.js";

/** Every other public name must have a call that is checked below. */
const NOT_CHECKED = Object.values({
  notOps:
    "init features memory scope manualSeed getRngState setRngState grad valueAndGrad vjp customGrad checkpoint profile constructor dispose keep",
  readers: "data toArray item toString toJSON allClose toImage",
  makers:
    "tensor fromImage zeros ones full eye arange linspace rand randn randint randperm hannWindow hammingWindow blackmanWindow " +
    "melFilterBank zerosLike onesLike fullLike",
  giveIntegers:
    "eq ne lt le gt ge isClose isNan isInf isFinite logicalAnd logicalOr logicalXor logicalNot bitwiseAnd bitwiseOr bitwiseXor " +
    "bitwiseNot shiftLeft shiftRight any all argmax argmin argsort nms nonzero multinomial oneHot intRepr zeroPoints " +
    "countNonzero searchSorted matrixRank",
  refuseOrStop: "bernoulli quantize scales offsets detach unique",
  // Its gradient is not that of its values, by design. The conformance cases check it.
  straightThrough: "fakeQuantize",
  // shape/updates.test.js holds their gradients to those of the ops that copy.
  inPlace: "sliceAssignInPlace scatterInPlace indexAddInPlace",
}).flatMap((names) => names.split(" "));

const STEP = 1e-6;
const TOLERANCE = 2e-6;

/** A case with a note sits on a tie or a corner on purpose, where differences say nothing. */
const isSmooth = ({ name, args, grad }) =>
  grad &&
  !/\) \S/.test(name) &&
  !JSON.stringify(args).match(/"nan"|inf"|"quantize"/) &&
  grad.wrt.every((path) => at(args, path).data.length > 0 && at(args, path).data.length < 400);

const usable = [
  ...calls.filter(isSmooth).filter(({ op, args }) => op !== "cast" || args[1] === "float64"),
  ...calls
    .filter(({ op }) => op === "contiguous")
    .map((entry) => ({ ...entry, op: "dequantize" }))
    .filter(isSmooth),
].filter(({ op }) => !NOT_CHECKED.includes(op));

const dot = (left, right) => left.map((a, i) => a.mul(right[i]).sum()).reduce((a, b) => a.add(b));
const randomLike = (tensors, seed) => tensors.map((t, i) => sample(t.shape, seed + i, { dtype: "float64" }));

function assertSlope(f, inputs, seed, note) {
  const direction = randomLike(inputs, seed);
  const [ahead, behind] = [STEP, -STEP].map((step) => f(inputs.map((x, i) => x.add(direction[i].mul(step)))).item());
  const want = (ahead - behind) / (2 * STEP);
  const got = dot(lib.grad(f)(inputs), direction).item();
  assert.ok(
    Math.abs(got - want) <= TOLERANCE * Math.max(1, Math.abs(want), Math.abs(ahead)),
    `${note}: got ${got}, want ${want}`,
  );
}

function check(entry) {
  const widen = (args, path) =>
    at(args, path).dtype.includes("float") ? replaceAt(args, [...path, "dtype"], "float64") : args;
  const args = buildArgs(lib, pathsIn(entry.args).reduce(widen, entry.args));
  const { wrt } = entry.grad;
  // A little noise moves the inputs off the grid of round numbers that they were drawn from.
  const exact = wrt.map((path) => at(args, path));
  const inputs = randomLike(exact, 50).map((noise, i) => exact[i].add(noise.mul(1e-3)));
  const f = (values) => {
    lib.manualSeed(1);
    const given = entry.isSymmetric ? values.map((x) => x.add(x.transpose()).mul(0.5)) : values;
    const result = invoke(
      lib,
      entry,
      wrt.reduce((tree, path, i) => replaceAt(tree, path, given[i]), args),
    );
    const outputs = outputsOf(result).filter(({ dtype }) => dtype.includes("float"));
    // Squaring makes the cotangent depend on the inputs, and hides the free sign of an eigenvector.
    return dot(
      outputs.map((y) => y.square()),
      randomLike(outputs, 10),
    );
  };
  assertSlope(f, inputs, 20, `${entry.name}, first order`);
  const checkSecond = () =>
    assertSlope(
      (values) => dot(lib.grad(f)(values), randomLike(inputs, 30)),
      inputs,
      40,
      `${entry.name}, second order`,
    );
  // As in PyTorch, this one has no second derivative, and says so.
  if (entry.op === "ctcLoss") assert.throws(checkSecond, /first-order gradients only/);
  else checkSecond();
}

test("no differentiable op is missing from the check", () => {
  const methods = Object.entries(Object.getOwnPropertyDescriptors(lib.Tensor.prototype)).filter(
    ([, { value }]) => value,
  );
  const names = [...methods, ...Object.entries(lib)].map(([name]) => name).filter((name) => /^[a-z]/.test(name));
  assert.deepEqual(
    names.filter((name) => !NOT_CHECKED.includes(name) && !usable.some(({ op }) => op === name)),
    [],
  );
});

for (const op of new Set(usable.map((entry) => entry.op))) {
  test(`${op} agrees with finite differences, in first and second order`, () => {
    for (const entry of someOfEach(
      usable.filter((other) => other.op === op),
      12,
    ))
      lib.scope(() => check(entry));
  });
}
