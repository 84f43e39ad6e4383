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

function assertWithin(bound, run, exact, points = POINTS) {
  const got = scope(() => run(doubles(points)).data());
  points.forEach((x, i) => {
    const want = exact(x, i);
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

const BITS = 200n;
const ONE = 1n << BITS;
const fixed = (x) => BigInt(Math.round(x * 2 ** Number(BITS)));

function fixedLog(x) {
  const s = ((x - ONE) << BITS) / (x + ONE);
  let sum = 0n;
  for (let k = 1n, power = s; power !== 0n; k += 2n, power = (power * s * s) / ONE / ONE) sum += power / k;
  return 2n * sum;
}

const LN2 = fixedLog(2n * ONE);

/** In fixed point, since Node 20's own power can be hundreds of ulps off. */
function exactPower(x, y) {
  if (!(x >= 2 ** -1022 && x < Infinity && Number.isFinite(y))) return x ** y;
  const octaves = Math.min(Math.round(Math.log2(x)), 1023);
  const logarithm = ((BigInt(octaves) * LN2 + fixedLog(fixed(x / 2 ** octaves))) * fixed(y)) >> BITS;
  const n = logarithm / LN2;
  let sum = 0n;
  for (let k = 1n, term = ONE; term !== 0n; term = (term * (logarithm - n * LN2)) / ONE / k++) sum += term;
  return (Number(sum) / Number(ONE)) * 2 ** Number(n / 2n) * 2 ** Number(n - n / 2n);
}

test("float64 powers are within 1.5 ulps, up to the ends of the range", () => {
  const bases = POINTS.filter((x, i) => i < 34 || (x > 0 && i % 10 === 0));
  // Each exponent takes its base to a chosen size, so that bases near 1 get huge ones.
  for (const reach of [1, 30, 699, 750]) {
    const exponents = bases.map((x) =>
      Math.abs(x) === 1 ? 3 : ((2 * fraction() - 1) * reach) / Math.log(Math.abs(x)),
    );
    const exact = (x, i) => exactPower(x, exponents[i]);
    assertWithin(1.5, (x) => x.pow(doubles(exponents)), exact, bases);
  }
});

test("float64 powers of negative bases have the sign of C's, and the size of the positive base's", () => {
  const bases = [-2, -1 - 2 ** -30, -0.5, -1, -3, -3, -1e-300, -0, -Infinity];
  const exponents = [1023, 2 ** 39 + 1, 1074, 1e300, 0.5, 1e308, 3, -1, 3];
  const sizes = doubles(bases).abs().pow(doubles(exponents)).toArray();
  const want = sizes.map((size, i) => size * (-1) ** exponents[i]);
  assert.deepEqual(doubles(bases).pow(doubles(exponents)).toArray(), want);
  assert.deepEqual([want[0], want[2], want[5], want[6]], [-(2 ** 1023), 5e-324, Infinity, -0]);
});

test("float64 powers that are whole numbers are exact", () => {
  const pairs = [];
  for (let base = 2n; base < 300n; base++) {
    for (let exponent = 0n; base ** exponent < 2n ** 53n; exponent++) pairs.push([base, exponent, base ** exponent]);
  }
  const [bases, exponents, powers] = [0, 1, 2].map((k) => pairs.map((pair) => Number(pair[k])));
  assert.deepEqual(doubles(bases).pow(doubles(exponents)).toArray(), powers);
  assert.deepEqual(
    doubles([1, 1, 9, 0.25])
      .pow(doubles([NaN, Infinity, 0.5, -1.5]))
      .toArray(),
    [1, 1, 3, 8],
  );
});

test("float64 fmod is exact, also just beside a multiple", () => {
  const divisors = POINTS.map((x) => {
    const times = Math.round(2 ** (30 * next()));
    return (x / times) * (1 + (Math.round(4 * next()) - 2) * 2 ** -52) * (next() < 0.5 ? 1 : -next());
  });
  const want = POINTS.map((x, i) => x % divisors[i]);
  assert.deepEqual(doubles(POINTS).fmod(doubles(divisors)).toArray(), want);
});
