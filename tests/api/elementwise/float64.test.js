// Sweeps the float64 vector functions against JavaScript's Math. docs/numerics.md lists the same bounds.
import assert from "node:assert/strict";
import { test } from "node:test";
import { seeded } from "../../support/check.js";
import { scope, tensor } from "../../support/lib.js";

const doubles = (values) => tensor(Float64Array.from(values), { dtype: "float64" });
const next = seeded(1);
const fraction = () => next() + next() * 2 ** -24 + next() * 2 ** -48;
const POINTS = [
  ...[
    0,
    5e-324,
    2 ** -1022,
    0.5,
    1,
    2,
    700,
    709.78,
    709.79,
    710.47,
    710.48,
    745.1,
    745.2,
    2 ** 20,
    1.79e308,
    Infinity,
    NaN,
  ],
  ...Array.from({ length: 4000 }, () => 2 ** (2098 * fraction() - 1074)),
  ...Array.from({ length: 12000 }, () => 2 ** (16 * fraction() - 6)),
  ...Array.from({ length: 1000 }, () => 1 + (fraction() - 0.5) * 2 ** (-50 * next())),
  ...Array.from({ length: 1000 }, () => (Math.round(2 ** (21 * next())) * Math.PI) / 2),
].flatMap((x) => [x, -x]);

/** Math's own result is rounded, and may be an ulp off. */
const ORACLE_ULPS = 1;

function assertWithin(bound, run, exact) {
  const got = scope(() => run(doubles(POINTS)).data());
  POINTS.forEach((x, i) => {
    const want = exact(x);
    if (Object.is(got[i], want)) return;
    const step = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(want))), -1022) - 52);
    const isNear = got[i] !== want && Math.abs(got[i] - want) / step <= bound + ORACLE_ULPS;
    assert.ok(isNear, `at ${x}: got ${got[i]}, want ${want}`);
  });
}

for (const [bound, names] of [
  [1.5, "exp log"],
  [2.5, "expm1 log2 log10 log1p sin cos"],
  [3.5, "sinh cosh tanh asinh acosh atanh"],
]) {
  for (const name of names.split(" "))
    test(`float64 ${name} is within ${bound} ulps`, () => assertWithin(bound, (x) => x[name](), Math[name]));
}

test("float64 small whole powers are within 3.5 ulps", () => {
  for (const n of [-2, 0, 3, 4])
    assertWithin(
      3.5,
      (x) => x.pow(n),
      (x) => x ** n,
    );
});

test("float64 sigmoid is within 3.5 ulps", () =>
  assertWithin(
    3.5,
    (x) => x.sigmoid(),
    (x) => 1 / (1 + Math.exp(-x)),
  ));

test("float64 logarithms of whole powers are exact", () => {
  const octaves = Array.from({ length: 2098 }, (_, i) => i - 1074);
  assert.deepEqual(
    doubles(octaves.map((n) => 2 ** n))
      .log2()
      .toArray(),
    octaves,
  );
  const decades = Array.from({ length: 616 }, (_, i) => i - 307);
  assert.deepEqual(
    doubles(decades.map((n) => Number(`1e${n}`)))
      .log10()
      .toArray(),
    decades,
  );
});

test("a float64 result does not depend on its neighbour", () => {
  const everyday = POINTS.slice(9000, 9200);
  const mixed = everyday.flatMap((x, i) => [x, POINTS[i % 34]]);
  for (const name of ["exp", "expm1", "log", "sin", "cos", "sinh", "cosh"])
    assert.deepEqual(doubles(mixed)[name]().slice([0, null, 2]).toArray(), doubles(everyday)[name]().toArray(), name);
});
