// Sweeps each float32 function over all exponents, against JavaScript's Math in float64. docs/numerics.md
// lists the same bounds. SMOLDER_SWEEP=1000 takes a thousand times as many points, and prints the errors.
import assert from "node:assert/strict";
import { test } from "node:test";
import { seeded } from "../../support/check.js";
import { cat, full, ones, scope, tensor, zeros } from "../../support/lib.js";

const ROUNDS = Number(process.env.SMOLDER_SWEEP ?? 1);
const POINTS = 2 ** 15;
const SPECIAL = [0, 1e-45, 2 ** -126, 0.5, 1, 2, 3, Math.PI, 88.7, 89.4, 103.9, 2 ** 23, 2 ** 24 - 1, 3.4e38, Infinity]
  .flatMap((x) => [x, -x])
  .concat(NaN);

/** Even steps through all bit patterns, and then as many values of everyday size. */
function sweep(round) {
  const next = seeded(round);
  const bits = Uint32Array.from({ length: 2 * POINTS }, (_, i) => (i + next()) * (2 ** 32 / POINTS));
  const values = new Float32Array(bits.buffer);
  for (let i = POINTS; i < values.length; i++) values[i] = (2 * next() - 1) * 2 ** (7 * next());
  values.set(SPECIAL, POINTS);
  return values;
}

/** The distance in float32 steps at `want`. Signs of zero must agree. */
function ulps(got, want) {
  if (Object.is(got, Math.fround(want))) return Number.isFinite(got) ? Math.abs(got - want) / stepAt(want) : 0;
  if (want === 0 || Number.isNaN(got + want)) return Infinity;
  const finite = (x) => Math.max(-(2 ** 128), Math.min(x, 2 ** 128));
  return Math.abs(finite(got) - finite(want)) / stepAt(finite(want));
}
const stepAt = (x) => 2 ** (Math.max(Math.floor(Math.log2(Math.abs(x))), -126) - 23);

/** The error as a share of the result, or of 1 if the result is smaller, in steps of 2^-23. */
const scaledError = (got, want) =>
  Number.isFinite(want) ? Math.abs(got - want) / Math.max(1, Math.abs(want)) / 2 ** -23 : ulps(got, want);

/** `exact` takes the two operands, or a lone operand and its index. */
function assertWithin(t, bound, errorOf, operandsOf, run, exact) {
  let worst = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const [a, b] = operandsOf(round);
    const got = scope(() => run(tensor(a), b && tensor(b)).data());
    for (let i = 0; i < a.length; i++) {
      const error = errorOf(got[i], exact(a[i], b ? b[i] : i));
      if (!(error <= bound))
        assert.fail(`at ${a[i]}, ${b?.[i]}: ${got[i]} is ${error} from ${exact(a[i], b ? b[i] : i)}`);
      worst = Math.max(worst, error);
    }
  }
  if (ROUNDS > 1) t.diagnostic(`${t.name}: worst ${worst.toFixed(2)}`);
}

/** By the series with only positive terms. */
function erf(x) {
  if (Math.abs(x) > 6) return Math.sign(x);
  let sum = x;
  for (let n = 1, term = x; Math.abs(term) > 1e-17 * Math.abs(sum); n++) {
    term *= (2 * x * x) / (2 * n + 1);
    sum += term;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const logAddExp = (a, b) => Math.max(a, b) + Math.log1p(Math.exp(a === b ? 0 : -Math.abs(a - b)));
const gated = (gate) => (x) => (x === -Infinity ? 0 : x * gate(x));
const one = (round) => [sweep(round)];

const EXACT = {
  ...Object.fromEntries(Object.getOwnPropertyNames(Math).map((name) => [name, Math[name]])),
  erf,
  reciprocal: (x) => 1 / x,
  rsqrt: (x) => 1 / Math.sqrt(x),
  fmod: (a, b) => a % b,
  // C, unlike JavaScript, has 1 for these.
  pow: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b),
};

const UNARY_ULPS = [
  [0.5, "sqrt reciprocal"],
  [1.5, "exp log rsqrt"],
  [2, "expm1 log2 log1p acos atan sinh cosh erf"],
  [2.5, "log10 sin cos asin"],
  [3, "tan asinh acosh atanh"],
  [6.5, "tanh"],
];

for (const [bound, names] of UNARY_ULPS) {
  for (const name of names.split(" ")) {
    test(`${name} is within ${bound} ulps`, (t) => assertWithin(t, bound, ulps, one, (x) => x[name](), EXACT[name]));
  }
}

/** Every pair of special values, and a sweep against a shuffled one. */
function pairs(round) {
  const [a, other] = [sweep(round), sweep(round + ROUNDS)];
  const b = other.map((_, i) => other[i % 2 ? i : (i * 7919) % other.length]);
  for (let i = 0; i < SPECIAL.length ** 2; i++) {
    [a[i], b[i]] = [SPECIAL[i % SPECIAL.length], SPECIAL[Math.floor(i / SPECIAL.length)]];
  }
  return [a, b];
}

for (const [name, bound] of Object.entries({ pow: 2, atan2: 3, hypot: 0.51, fmod: 0 })) {
  test(`${name} is within ${bound} ulps`, (t) =>
    assertWithin(t, bound, ulps, pairs, (a, b) => a[name](b), EXACT[name]));
}

test("pow is within 2 ulps up to the edges of the range", (t) => {
  const wide = (round) => {
    const next = seeded(round);
    const bases = sweep(round).map((x, i) => (i % 2 ? Math.abs(x) : 0.5 + next()));
    return [bases, bases.map((x) => (280 * next() - 150) / Math.log2(x))];
  };
  assertWithin(t, 2, ulps, wide, (a, b) => a.pow(b), EXACT.pow);
});

for (const exponent of [-32, -3, -2, -1, 0, 1, 2, 3, 7, 33, 1.5]) {
  test(`pow(${exponent}) is within 2 ulps`, (t) =>
    assertWithin(
      t,
      2,
      ulps,
      one,
      (x) => x.pow(exponent),
      (x) => EXACT.pow(x, exponent),
    ));
}

const ACTIVATIONS = {
  sigmoid,
  silu: gated(sigmoid),
  gelu: gated((x) => (1 + erf(x / Math.SQRT2)) / 2),
  geluTanh: gated((x) => sigmoid(Math.sqrt(8 / Math.PI) * (x + 0.044715 * x ** 3))),
  mish: gated((x) => Math.tanh(logAddExp(x, 0))),
  softplus: (x) => logAddExp(x, 0),
  logSigmoid: (x) => -logAddExp(-x, 0),
  elu: (x) => (x > 0 ? x : Math.expm1(x)),
  softsign: (x) => Math.sign(x) / (1 + 1 / Math.abs(x)),
  hardSwish: gated((x) => Math.min(Math.max(x + 3, 0), 6) / 6),
};

for (const [name, exact] of Object.entries(ACTIVATIONS)) {
  const run = (x) => (name === "geluTanh" ? x.gelu({ approximate: "tanh" }) : x[name]());
  test(`${name} is within 4e-7 of the larger of 1 and its value`, (t) =>
    assertWithin(t, 4e-7 * 2 ** 23, scaledError, one, run, exact));
}

test("logAddExp is within 4e-7 of the larger of 1 and its value", (t) =>
  assertWithin(t, 4e-7 * 2 ** 23, scaledError, pairs, (a, b) => a.logAddExp(b), logAddExp));

// An exponential is split at the nearest whole power of two. A sweep would seldom meet the ties.
test("exponentials are right halfway between powers of two", () => {
  const halfways = Array.from({ length: 40 }, (_, n) => -(n + 0.5) * Math.LN2);
  const bits = new Uint32Array(Float32Array.from(halfways).buffer);
  const xs = new Float32Array(
    Uint32Array.from({ length: 9 * 40 }, (_, i) => bits[i % 40] + Math.floor(i / 40) - 4).buffer,
  );
  const x = tensor(xs).unsqueeze(1);
  const rowsOf = (length) => cat([x, zeros([xs.length, 1]), full([xs.length, length - 2], -1000)], 1);
  const firstWeight = (queries) =>
    ones([xs.length, queries, 1])
      .attention(rowsOf(2).unsqueeze(2), tensor([[1], [0]]).expand([xs.length, 2, 1]), { scale: 1 })
      .narrow(1, 0, 1);
  const ways = {
    sigmoid: x.sigmoid(),
    softplus: x.softplus().neg().expm1().neg(),
    "short softmax": rowsOf(2).softmax(1).narrow(1, 0, 1),
    "long softmax": rowsOf(200).softmax(1).narrow(1, 0, 1),
    logSoftmax: rowsOf(200).logSoftmax(1).narrow(1, 1, 1).expm1().neg(),
    "one query": firstWeight(1),
    "many queries": firstWeight(40),
  };
  for (const [name, got] of Object.entries(ways)) {
    for (const [i, value] of got.data().entries())
      assert.ok(Math.abs(value / sigmoid(xs[i]) - 1) < 1e-5, `${name} at ${xs[i]}: ${value}`);
  }
});

test("a result depends neither on its neighbours nor on its position", () => {
  const everyday = sweep(0).slice(-64);
  const mixed = Float32Array.from({ length: 3 * 64 }, (_, i) =>
    i % 3 ? SPECIAL[i % SPECIAL.length] : everyday[i / 3],
  );
  const unary = [...UNARY_ULPS.flatMap(([, names]) => names.split(" ")), "gelu", "silu", "elu", "mish", "softplus"];
  const binary = ["pow", "atan2", "hypot", "fmod", "remainder", "logAddExp"];
  const runs = [...unary.map((name) => (x) => x[name]()), ...binary.map((name) => (x) => x.abs()[name](x.mul(0.03)))];
  for (const run of runs) {
    scope(() => assert.deepEqual(run(tensor(mixed)).slice([0, null, 3]).toArray(), run(tensor(everyday)).toArray()));
  }
});

test("whole logarithms and powers are exact", () => {
  const upTo = (count, start = 0) => Array.from({ length: count }, (_, i) => start + i);
  const octaves = upTo(277, -149);
  assert.deepEqual(
    tensor(octaves.map((n) => 2 ** n))
      .log2()
      .toArray(),
    octaves,
  );
  assert.deepEqual(
    tensor(2).pow(tensor(octaves)).toArray(),
    octaves.map((n) => 2 ** n),
  );
  assert.deepEqual(
    tensor(upTo(11).map((n) => 10 ** n))
      .log10()
      .toArray(),
    upTo(11),
  );
  for (let base = 2; base <= 40; base++) {
    const exponents = upTo(Math.floor(24 / Math.log2(base)) + 1);
    assert.deepEqual(
      tensor(base).pow(tensor(exponents)).toArray(),
      exponents.map((n) => base ** n),
    );
  }
});

test("bounded functions stay within their bounds, and reach them", () => {
  const x = tensor(sweep(0).filter(Number.isFinite));
  for (const name of ["sin", "cos", "tanh", "erf", "sigmoid"]) assert.equal(x[name]().abs().max().item(), 1, name);
});

// JavaScript has neither, so they are held to our float64, which tests/api/numpy holds to SciPy.
for (const [name, bound] of Object.entries({ erfc: 8, erfinv: 6 })) {
  test(`${name} is within ${bound} ulps`, (t) => {
    const withFractions = (round) => [
      sweep(round).map((x, i) => (i % 4 === 3 && name === "erfinv" ? Math.tanh(x) : x)),
    ];
    let exact = [];
    const run = (x) => {
      exact = x.cast("float64")[name]().data();
      return x[name]();
    };
    assertWithin(t, bound, ulps, withFractions, run, (_x, i) => exact[i]);
  });
}

test("a huge angle is exact wherever it lies among small ones", () => {
  for (const name of ["sin", "cos"]) {
    for (const place of [0, 3, 256, 300]) {
      const angles = Float32Array.from({ length: 301 }, (_, i) => (i === place ? -1e30 : i / 7));
      const results = tensor(angles)[name]().data();
      for (const [i, angle] of angles.entries())
        assert.ok(Math.abs(results[i] - Math[name](angle)) < 2e-7, `${name} of ${angle}`);
    }
  }
});
