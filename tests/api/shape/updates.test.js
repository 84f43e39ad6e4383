// Updates that cost what they change. Cost is read off the bytes in use, which a copy would raise.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, viewsOf } from "../../support/check.js";
import {
  cat,
  DTypeError,
  grad,
  IndexError,
  memory,
  ones,
  ShapeError,
  scope,
  stack,
  tensor,
  zeros,
} from "../../support/lib.js";

const indices = (values) => tensor(values, { dtype: "int32" });
const bytesAddedBy = (body) => {
  const before = memory().bytes;
  body();
  return memory().bytes - before;
};

test("a growing tensor has every row, and each shorter one stays as it was", () => {
  const steps = fc.array(fc.record({ rows: fc.nat(3), back: fc.nat(30) }), { minLength: 20, maxLength: 40 });
  const check = (dim, dtype, view, plan) => {
    const part = (rows, seed) => viewsOf(sample([9, 7, 5].with(dim, rows), seed, { high: 99, dtype }))[view];
    const made = [{ grown: part(30, 0), parts: [part(30, 0)] }];
    for (const [step, { rows, back }] of plan.entries()) {
      // Now and then it goes on from an earlier one, as a beam search does.
      const { grown, parts } = made.at(back < 3 ? Math.max(-2 - back, -made.length) : -1);
      const added = part(rows + 1, step + 1).narrow(dim, 0, rows);
      made.push({ grown: cat([grown, added], dim), parts: [...parts, added] });
    }
    for (const { grown, parts } of made)
      assertClose(
        grown,
        stack(
          parts.flatMap((each) => each.unbind(dim)),
          dim,
        ),
      );
  };
  property([fc.nat(2), fc.constantFrom("float32", "uint8", "float64"), fc.nat(2), steps], check, 20);
});

test("appending to part of a joined tensor leaves the rest alone", () => {
  const whole = cat([ones([2, 3]), zeros([2, 1])], 1);
  assert.deepEqual(cat([whole.slice([0, 1]), zeros([1, 1])], 1).toArray(), [[1, 1, 1, 0, 0]]);
  assert.equal(whole.sum().item(), 6);
});

test("appending along any dim takes memory in proportion to the final size", () => {
  for (const dim of [0, 1, 2, 3]) {
    scope(() => {
      const row = ones([2, 4, 4, 8].with(dim, 1));
      let cache = row;
      const bytes = bytesAddedBy(() => {
        for (let i = 1; i < 1000; i++) cache = cat([cache, row], dim);
      });
      assert.equal(cache.sum().item(), 1000 * row.size);
      assert.ok(bytes < 6 * cache.nbytes, `dim ${dim}: all 1,000 tensors took ${bytes} bytes`);
    });
  }
});

test("gradients reach every appended row", () => {
  const gradientWith = (join) =>
    grad((x) => {
      const columns = [ones([600, 1])];
      let cache = columns[0];
      for (const row of x.unbind(0)) {
        columns.push(row.mul(cache.sum(1).div(99).sin()).unsqueeze(1));
        cache = join(cache, columns);
      }
      return cache.square().sum();
    })(sample([12, 600], 1));
  const appending = gradientWith((cache, columns) => cat([cache, columns.at(-1)], 1));
  assertClose(
    appending,
    gradientWith((_, columns) => cat(columns, 1)),
    1e-5,
  );
});

const UPDATES = {
  sliceAssign: (dtype) => [sample([2, 1], 1, { high: 9, dtype }), [1, 5, 2], [0, 3]],
  indexAdd: (dtype) => [0, indices([5, -1, 5]), sample([3, 300], 2, { high: 200, dtype })],
  scatter: (dtype, reduce) => [
    1,
    indices([
      [7, 7, 0],
      [2, -1, 2],
    ]),
    sample([2, 3], 3, { high: 200, dtype }),
    { reduce },
  ],
};

for (const [name, argumentsOf] of Object.entries(UPDATES)) {
  const inPlace = (x, ...args) => x[`${name}InPlace`](...args);

  test(`${name}InPlace gives what ${name} does, and changes no other tensor`, () => {
    for (const dtype of ["float32", "float16", "uint8", "int64"]) {
      for (const reduce of name === "scatter" ? [undefined, "add", "max"] : [undefined]) {
        scope(() => {
          const args = argumentsOf(dtype, reduce);
          const fresh = () => scope(() => sample([60, 300], 4, { high: 99, dtype }));
          const sharers = [
            () => [],
            (x) => [x.slice(5), x.slice(1, [0, 9])],
            (x) => [x.flip()],
            (x) => [x.add(1), x.detach()],
          ];
          for (const share of sharers) {
            for (const x of [fresh(), ...scope(() => viewsOf(fresh()))]) {
              const others = share(x);
              assert.equal(inPlace(x, ...args), x);
              assertClose(x, fresh()[name](...args));
              for (const [k, want] of share(fresh()).entries()) assertClose(others[k], want);
            }
          }
        });
      }
    }
  });

  test(`${name}InPlace does not copy, even beside rows that were read`, () => {
    scope(() => {
      const x = zeros([2000, 300]);
      const args = argumentsOf("float32");
      const bytes = bytesAddedBy(() => {
        for (let row = 0; row < 5; row++) {
          x.slice([row, row + 30])
            .mul(2)
            .add(1)
            .sum();
          inPlace(x, ...args);
        }
      });
      assert.ok(bytes < x.nbytes / 2, `${bytes} bytes`);
    });
  });

  test(`${name}InPlace has the gradients of ${name}`, () => {
    const args = argumentsOf("float32");
    const place = name === "sliceAssign" ? 0 : 2;
    const of = (update) =>
      grad(([x, values]) =>
        update(x.exp(), ...args.with(place, values))
          .square()
          .sum(),
      )([sample([8, 300], 5), args[place]]);
    const want = of((x, ...rest) => x[name](...rest));
    for (const [k, got] of of(inPlace).entries()) assertClose(got, want[k]);
  });
}

test("a refused update changes nothing", () => {
  const x = ones([4, 2]);
  assert.throws(() => x.indexAddInPlace(0, indices([0, 4]), 1), IndexError);
  assert.throws(() => x.sliceAssignInPlace(ones([3]), 0), ShapeError);
  assert.throws(() => x.scatterInPlace(0, ones([1, 1]), 5), DTypeError);
  assertClose(x, ones([4, 2]));
});

test("an update does not turn a quantized tensor into floats", () => {
  const table = tensor([[1, 2]]).quantize();
  assert.throws(() => table.sliceAssignInPlace(0, 0), { name: "DTypeError", message: /dequantize/ });
  assert.equal(table.dtype, "qint8");
});

test("a weight that is updated in place is packed anew", () => {
  const [x, weight] = [sample([16, 64], 1), sample([64, 64], 2)];
  for (let use = 0; use < 3; use++) x.matmul(weight);
  weight.sliceAssignInPlace(0, [0, 63]);
  assertClose(x.matmul(weight), x.slice(null, [63]).mul(weight.slice(63)), 1e-6);
});

test("slices' gradients add into a total of any layout, to any order", () => {
  const x = sample([5, 6, 7], 1);
  const whole = (t) => t.permute([2, 0, 1]).contiguous().pow(3).sum();
  const parts = (t) => stack(t.unbind(1)).pow(3).sum();
  for (const f of [(t) => whole(t).add(parts(t)), (t) => parts(t).add(whole(t))]) {
    assertClose(grad(f)(x), x.square().mul(6), 1e-5);
    assertClose(grad((t) => grad(f)(t).square().sum())(x), x.pow(3).mul(144), 1e-4);
  }
});
