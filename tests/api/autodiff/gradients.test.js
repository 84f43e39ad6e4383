import assert from "node:assert/strict";
import { test } from "node:test";
import { assertClose, sample } from "../../support/check.js";
import {
  checkpoint,
  customGrad,
  grad,
  manualSeed,
  memory,
  ones,
  scope,
  stack,
  tensor,
  valueAndGrad,
  vjp,
  where,
  zeros,
} from "../../support/lib.js";

const inUse = () => [memory().tensors, memory().bytes];

test("gradients come back in the form of the input, with zeros for what is not used", () => {
  const input = { w: tensor([1, 2]), rest: [tensor(3), { unused: tensor([5, 6]) }] };
  const { value, grad: found } = valueAndGrad(({ w, rest }, scale) => w.mul(rest[0]).sum().mul(scale))(input, 2);
  assert.deepEqual([value.item(), found.w.toArray(), found.rest[0].item()], [18, [6, 6], 6]);
  assert.deepEqual(found.rest[1].unused.toArray(), [0, 0]);
});

test("calls nest to any order", () => {
  assert.equal(grad(grad(grad((x) => x.pow(4))))(tensor(2)).item(), 48);
});

test("an inner call does not confuse its input with the outer one", () => {
  // d/dx (x * d/dy (x + y)) is 1, and 2 if the two are mixed up.
  assert.equal(grad((x) => x.mul(grad((y) => x.add(y))(x)))(tensor(5)).item(), 1);
});

test("outside a gradient call nothing is recorded, and inside one only what is needed", () => {
  const x = ones([1 << 16]);
  const [, before] = inUse();
  const chain = (start) => {
    let y = start;
    for (let i = 0; i < 50; i++) {
      const next = y.mul(1.01);
      if (y !== start) y.dispose();
      y = next;
    }
    assert.ok(memory().bytes - before < 2 * x.nbytes);
    return y.sum();
  };
  scope(() => void chain(x));
  scope(() => void grad(chain)(x));
});

test("a chain of 100,000 ops works, and leaves only its result", () => {
  const x = tensor(1, { dtype: "float64" });
  const [count, bytes] = inUse();
  const found = grad((start) => {
    let y = start;
    for (let i = 0; i < 100_000; i++) y = y.mul(1.00001);
    return y;
  })(x);
  assertClose([found.item()], [1.00001 ** 100_000], 1e-9);
  // Older tensors may have left the heap on the way, so there can be less than before.
  assert.ok(memory().tensors <= count + 1 && memory().bytes <= bytes + 8);
});

test("a throw inside the function leaves nothing behind, even through a tensor that got out", () => {
  const x = ones([1000]);
  const [count, bytes] = inUse();
  let escaped;
  const failing = (input) => {
    escaped = input.exp().mul(input).sum().keep();
    throw new RangeError("stop");
  };
  assert.throws(() => grad(failing)(x), RangeError);
  assert.deepEqual(inUse(), [count + 1, bytes + 4]);
  assert.equal(grad((y) => y.mul(escaped))(tensor(1)).item(), escaped.item());
});

test("the pieces of one tensor add into one gradient", () => {
  const x = sample([300, 7], 1);
  const weights = sample([300, 7], 2);
  const found = grad((input) => stack(input.unbind()).mul(weights).sum().add(input.sum()))(x);
  assertClose(found, weights.add(1), 1e-6);
});

test("adding a piece in place does not change a cotangent that the caller holds", () => {
  const cotangent = ones([3]);
  const { grads } = vjp((x) => x.slice(0).add(x), [zeros([3])], cotangent);
  assert.deepEqual(
    [grads[0].toArray(), cotangent.toArray()],
    [
      [4, 1, 1],
      [1, 1, 1],
    ],
  );
});

test("customGrad uses the given rule, which nests", () => {
  const exp = customGrad(
    (x) => x.exp(),
    (cotangent, _inputs, output) => cotangent.mul(output).mul(2),
  );
  assert.equal(grad(exp)(tensor(0)).item(), 2);
  assert.equal(grad(grad(exp))(tensor(0)).item(), 4);
});

test("customGrad refuses a wrong count or shape, and a tracked tensor that is not an argument", () => {
  const run = (backward) => () => grad((x) => customGrad((a) => a.sum(), backward)(x))(ones([2]));
  assert.throws(
    run((cotangent) => [cotangent, cotangent]),
    { name: "ArgumentError", message: /one per input/ },
  );
  assert.throws(
    run(() => ones([3])),
    { name: "ShapeError" },
  );
  const capturing = (x) =>
    customGrad(
      (a) => a.mul(x),
      (cotangent) => cotangent,
    )(x);
  assert.throws(() => grad(capturing)(tensor(1)), { name: "ArgumentError", message: /pass it as an argument/ });
});

test("checkpoint gives the same gradients, with captured tensors, dropout, nesting and second order", () => {
  const loss = (wrap) => (x) =>
    scope(() => {
      const captured = x.mul(2);
      const inner = wrap((y) => y.mul(captured).dropout(0.5).tanh());
      return wrap((y, scale) => inner(y.sin()).mul(scale))(x.add(1), 3).sum();
    });
  const x = sample([50], 3);
  for (const order of [(f) => grad(f), (f) => grad((y) => grad(f)(y).square().sum())]) {
    const [plain, recomputed] = [(f) => f, checkpoint].map((wrap) => {
      manualSeed(1);
      return order(loss(wrap))(x);
    });
    assertClose(recomputed, plain, 1e-5);
  }
});

test("checkpoint keeps none of its temporaries", () => {
  const x = ones([1 << 16]);
  const [, before] = inUse();
  grad((input) => {
    const y = checkpoint((value) => value.sin().sin().sin().sin().sum())(input);
    assert.ok(memory().bytes - before < x.nbytes);
    return y;
  })(x);
});

test("where there is no gradient, the call says so", () => {
  assert.throws(() => grad((x) => x.bernoulli().sum())(tensor([0.5])), /no gradient exists/);
  assert.throws(() => grad((x) => x.argmax())(tensor([1, 2])), { name: "DTypeError", message: /float/ });
  assert.throws(() => grad((x) => x.sum())(tensor([1], { dtype: "int32" })), { name: "DTypeError" });
  assert.throws(() => grad((x) => x)(ones([2])), { name: "ShapeError", message: /one value/ });
  assert.throws(() => grad((x) => x.item())(tensor(1)), { name: "ArgumentError", message: /return a tensor/ });
  assert.throws(() => grad((x) => x)([1, 2]), { name: "ArgumentError" });
});

test("a value that reaches the input only through integers or plain numbers is refused, not given zero", () => {
  const x = tensor([1.5, -2]);
  for (const [f, op] of [
    [(y) => y.cast("int32").cast("float32").sum(), "cast"],
    [(y) => y.gt(0).mean(), "gt"],
    [(y) => tensor(y.data()).sum(), "data"],
  ]) {
    assert.throws(() => grad(f)(x), { name: "ArgumentError", message: new RegExp(`only through ${op}`) });
  }
  assert.deepEqual(grad((y) => y.mul(y.gt(0)).sum())(x).toArray(), [1, 0]);
  assert.deepEqual(grad((y) => y.detach().sum())(x).toArray(), [0, 0]);
  assert.equal(grad(grad((y) => y.relu()))(tensor(1)).item(), 0);
});

test("a false zero is refused whichever operand the input is, and however the numbers come back", () => {
  const c = tensor(1);
  for (const [f, op] of [
    [(y) => c.lt(y).cast("float32"), "lt"],
    [(y) => where(c.ge(y), c, 0).sum(), "ge"],
    [
      (y) =>
        tensor([5, 6])
          .indexSelect(0, stack([c, y]).sort().indices)
          .sum(),
      "sort",
    ],
    [(y) => checkpoint((v) => c.eq(v).mean())(y), "eq"],
    [(y) => tensor(y.item() ** 2), "item"],
    [(y) => c.mul(Number(y)), "item"],
    [
      (y) =>
        tensor(
          stack([y, y])
            .toArray()
            .reduce((a, b) => a - b),
        ).exp(),
      "toArray",
    ],
  ]) {
    for (const at of [0, 2])
      assert.throws(() => grad(f)(tensor(at)), { message: new RegExp(`only through ${op}`) }, String(f));
  }
});

test("a function may branch on its input's values, and give a constant", () => {
  const c = tensor(7);
  for (const constant of [() => tensor(0), () => zeros([]), () => tensor(5), () => c, (y) => y.detach().mul(2)]) {
    for (const isPositive of [(y) => y.item() > 0, (y) => y.gt(0).item(), (y) => y.data()[0] > 0]) {
      const slope = grad((y) => (isPositive(y) ? y.mul(y) : constant(y)));
      assert.deepEqual(
        [3, 0, -3].map((at) => slope(tensor(at)).item()),
        [6, 0, 0],
      );
    }
  }
  // The comparison is of the outer call's input, which the inner call does not differentiate by.
  assert.equal(grad((x) => x.add(grad(() => x.gt(0).mean())(c)))(tensor(1)).item(), 1);
});
