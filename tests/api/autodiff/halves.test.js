// An op on half floats gives what it gives in float32, rounded once. So does its gradient.
import assert from "node:assert/strict";
import { test } from "node:test";
import { buildArgs, invoke, replaceAt } from "../../conformance/run.mjs";
import { at, calls, outputsOf, pathsIn, someOfEach } from "../../support/calls.js";
import { assertClose, sample } from "../../support/check.js";
import * as lib from "../../support/lib.js";

const { full, grad, ones, tensor } = lib;

/** The distance from 1 to the next value. */
const ULPS = { float16: 2 ** -10, bfloat16: 2 ** -7 };

/** Within one rounding, but for what `float32` itself loses beside the largest element. */
function assertRoundedOnce(got, want, note) {
  assert.deepEqual(got.shape, want.shape, note);
  const [found, rounded, exact] = [got, want.cast(got.dtype), want].map((side) => side.data());
  const floor = 2 ** -24 + 1e-5 * Math.max(0, ...exact.filter(Number.isFinite).map(Math.abs));
  for (const [i, value] of exact.entries()) {
    const isNear = Math.abs(found[i] - value) <= 0.5 * ULPS[got.dtype] * Math.abs(value) + floor;
    assert.ok(isNear || Object.is(found[i], rounded[i]), `${note}, element ${i}: got ${found[i]}, want ${value}`);
  }
}

function check(entry, dtype) {
  const args = buildArgs(lib, entry.args);
  const paths = pathsIn(entry.args).filter((path) => at(args, path).dtype.includes("float"));
  const halves = paths.map((path) => at(args, path).cast(dtype));
  const wide = halves.map((half) => half.cast("float32"));
  const run = (values) => {
    lib.manualSeed(1);
    const given = paths.reduce((tree, path, i) => replaceAt(tree, path, values[i]), args);
    return outputsOf(invoke(lib, entry, given)).filter((output) => output.dtype.includes("float"));
  };
  const [got, want] = [halves, wide].map(run);
  for (const [i, output] of got.entries()) if (output.dtype === dtype) assertRoundedOnce(output, want[i], entry.name);

  const wrt = (entry.grad?.wrt ?? []).map((path) => paths.findIndex((other) => `${other}` === `${path}`));
  if (wrt.length === 0 || wrt.includes(-1) || got.length === 0) return;
  const weighted = (y, i) =>
    y
      .cast("float32")
      .mul(sample(y.shape, i, { dtype }).cast("float32"))
      .sum();
  const [gotGrads, wantGrads] = [halves, wide].map((values) =>
    grad((some) =>
      run(values.map((value, i) => some[wrt.indexOf(i)] ?? value))
        .map(weighted)
        .reduce((a, b) => a.add(b)),
    )(wrt.map((i) => values[i])),
  );
  for (const [i, found] of gotGrads.entries()) assertRoundedOnce(found, wantGrads[i], `${entry.name}, gradient ${i}`);
}

/** A case with a note sits on a tie, a corner or a dtype's edge on purpose. */
const usable = calls.filter(
  ({ name, op, args }) =>
    !/\) \S/.test(name) &&
    op !== "cast" &&
    pathsIn(args).length > 0 &&
    !/"quantize"|"nan"|inf"/.test(JSON.stringify(args)),
);

for (const op of new Set(usable.map((entry) => entry.op))) {
  test(`${op} rounds half floats once, and so does its gradient`, () => {
    const own = usable.filter((entry) => entry.op === op);
    for (const entry of [
      ...someOfEach(
        own.filter((entry) => entry.grad),
        6,
      ),
      ...someOfEach(own, 3),
    ])
      for (const dtype of Object.keys(ULPS)) lib.scope(() => check(entry, dtype));
  });
}

test("a number, an integer tensor or a float32 tensor of rank 0 is not rounded first", () => {
  const ops = ["add", "sub", "mul", "div", "pow", "fmod", "remainder", "atan2", "hypot", "logAddExp"];
  for (const dtype of Object.keys(ULPS)) {
    const x = tensor([0, 0.25, 1.5, 200, -6e4], { dtype });
    for (const number of [65536, 1e5, 1e-8, 0.998, 2049]) {
      const others = [
        number,
        tensor(number),
        ...(Number.isInteger(number) ? [full([5], number, { dtype: "int32" })] : []),
      ];
      for (const other of others) {
        for (const op of ops)
          assertClose(x[op](other), x.cast("float32")[op](other).cast(dtype), 0, `${dtype} ${op} ${other}`);
        assertClose(x.lerp(x.neg(), other), x.cast("float32").lerp(x.neg(), other).cast(dtype));
      }
    }
  }
});

test("nor is it in a large chain of ops that runs fused", () => {
  const x = sample([40_000], 1, { dtype: "float16" });
  const got = lib.scope(() => x.mul(1e-3).mul(65536).div(tensor(1e5)));
  assertClose(
    got,
    [1e-3, 65536]
      .reduce((y, factor) => y.cast("float32").mul(factor).cast("float16"), x)
      .cast("float32")
      .div(1e5)
      .cast("float16"),
  );
});

test("a comparison takes a number as the half float that stands for it", () => {
  assert.equal(tensor([0.1], { dtype: "float16" }).eq(0.1).item(), true);
});

test("gradients pass between ops, and add up, in float32", () => {
  const half = { dtype: "float16" };
  const reused = (w) => Array.from({ length: 3000 }, () => w.mul(1)).reduce((a, b) => a.add(b));
  assert.equal(grad(reused)(tensor(0, half)).item(), 3000);
  assert.equal(
    grad((x) =>
      x
        .mul(2 ** 20)
        .mul(2 ** -30)
        .sum(),
    )(tensor([0], half)).item(),
    2 ** -10,
  );
  assert.equal(grad((scale) => ones([70_000], half).mul(scale).sum())(tensor(0.5)).item(), 70_000);
  const rows = full([5000], 0, { dtype: "int32" });
  assert.equal(grad((table) => rows.embedding(table).sum())(ones([1, 1], half)).item(), 5000);
});
