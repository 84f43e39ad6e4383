// Deferred ops. That one was never stored is read off the bytes in use.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertClose, sample, seeded } from "../../support/check.js";
import { runFusionPrograms } from "../../support/fusion-program.js";
import * as lib from "../../support/lib.js";

const { grad, memory, ones, scope, ShapeError } = lib;
const SIZE = 1 << 15;

/** The memory that `body` leaves in use within a scope, in tensors of `SIZE` floats. */
const tensorsMadeBy = (body) =>
  scope(() => {
    const before = memory().bytes;
    body();
    return Math.round((memory().bytes - before) / (4 * SIZE));
  });

test("a chain stores only its result, and what nothing reads is never made", () => {
  const x = sample([SIZE], 1);
  assert.equal(
    tensorsMadeBy(() => x.mul(2).add(x).tanh().gt(0).cast("float32").sum().item()),
    1,
  );
  assert.equal(
    tensorsMadeBy(() => x.mul(2).add(x).tanh()),
    0,
  );
});

test("a chain runs on the output of a product or a convolution", () => {
  const [rows, image] = [sample([SIZE / 64, 16], 1), sample([1, 16, 32, 16], 2)];
  const weight = sample([64, 16], 3);
  const bias = sample([64], 4);
  const read = (y) => y.clamp(0, 6).sum().item();
  assert.equal(
    tensorsMadeBy(() => read(rows.linear(weight).add(bias))),
    1,
  );
  const filters = weight.reshape([64, 16, 1, 1]);
  assert.equal(
    tensorsMadeBy(() => read(image.conv2d(filters).batchNorm(bias, bias.abs()))),
    1,
  );
});

test("a bias and a clamp keep NaN and the sign of zero", () => {
  const x = sample([SIZE / 2 + 1, 4], 1, { low: -9, high: 9 }).round();
  const bias = lib.tensor([NaN, -0, Infinity, 0.5]);
  const chain = () => x.add(bias).clamp(0, 6);
  assert.deepEqual(scope(chain).data(), chain().data());
});

test("a chain over many large inputs gives the bits of its ops, whichever of those read the same inputs", () => {
  const next = seeded(2);
  const pick = (list) => list[Math.floor(next() * list.length)];
  const inputs = [1, 2, 3, 4, 5].map((seed) => sample([(1 << 16) + 77], seed));
  for (let round = 0; round < 30; round++) {
    const steps = Array.from({ length: 12 }, () => {
      const [op, x, y] = [pick(["add", "add", "sub", "mul", "div", "maximum"]), pick(inputs), pick(inputs)];
      return pick([(t) => t[op](x), (t) => x[op](t), (t) => t[op](x[op](y)), (t) => t.clamp(x, y)]);
    });
    const fused = scope(() => steps.reduce((t, step) => step(t), inputs[0]).data());
    // Reading each result makes its op run alone.
    const single = scope(() => steps.reduce((t, step) => lib.tensor(step(t).data()), inputs[0]).data());
    assert.ok(fused.every((value, i) => Object.is(value, single[i])));
  }
  for (const input of inputs) input.dispose();
});

test("an error comes from the call, and what left a scope has its values", () => {
  const x = ones([SIZE]);
  const before = memory().bytes;
  const y = scope(() => {
    assert.throws(() => x.add(1).add(ones([3])), ShapeError);
    return x.add(1).mul(ones([SIZE]).add(2));
  });
  assert.equal(memory().bytes - before, y.nbytes);
  assert.equal(y.min().item(), 6);
});

test("a long chain holds little memory, whatever it has read", () => {
  const most = scope(() => {
    const before = memory().bytes;
    let peak = 0;
    let total = ones([SIZE]);
    for (let i = 0; i < 3000; i++) {
      const previous = total;
      total = scope(() => previous.add(ones([SIZE])));
      previous.dispose();
      peak = Math.max(peak, memory().bytes - before);
    }
    assert.equal(total.min().item(), 3001);
    return peak;
  });
  assert.ok(most <= 18 * 4 * SIZE, `${most} bytes`);
});

test("a small result does not keep a large input alive", () => {
  const made = tensorsMadeBy(() => scope(() => ones([100, SIZE]).slice(3).add(1)));
  assert.equal(made, 1);
});

test("gradients pass through deferred products", () => {
  const [x, weight] = [sample([SIZE / 64, 8], 1), sample([64, 8], 2)];
  const loss = (input) => (w) => input.linear(w).gelu().mul(3).square().sum();
  const parts = x.chunk(8).map((part) => grad(loss(part))(weight));
  assertClose(
    grad(loss(x))(weight),
    parts.reduce((a, b) => a.add(b)),
    1e-3,
  );
});

// Last, since parking the garbage that it leaves would change the bytes that the others count.
test("random programs give the bits and the errors of their ops run one by one", () => {
  const count = Number(process.env.SMOLDER_TEST_PROGRAMS ?? 80);
  runFusionPrograms(lib, { count, next: seeded(1), squeeze() {} });
});
