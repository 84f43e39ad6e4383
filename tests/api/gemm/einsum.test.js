import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample, sizeOf } from "../../support/check.js";
import { ArgumentError, einsum, memory, ones, ShapeError, scope, tensor } from "../../support/lib.js";

const LETTERS = [..."abcdE"];

/** Sums over every choice of a position for each letter. */
function naiveEinsum(inputs, output, sizes, tensors) {
  const shape = output.map((letter) => sizes[letter]);
  const out = new Float64Array(sizeOf(shape));
  const values = tensors.map((t) => t.data());
  const indexIn = (letters, dims, at) =>
    letters.reduce((index, letter, dim) => index * dims[dim] + (at[letter] % dims[dim]), 0);
  const visit = ([letter, ...rest], at) => {
    if (letter) for (let i = 0; i < sizes[letter]; i++) visit(rest, { ...at, [letter]: i });
    else
      out[indexIn(output, shape, at)] += inputs.reduce(
        (product, letters, i) => product * values[i][indexIn(letters, tensors[i].shape, at)],
        1,
      );
  };
  visit([...new Set(inputs.flat())], {});
  return tensor(out, { shape });
}

test("einsum equals the sum that it spells", () => {
  const operands = fc.array(fc.array(fc.constantFrom(...LETTERS), { maxLength: 4 }), { minLength: 1, maxLength: 4 });
  const sizes = fc.record(Object.fromEntries(LETTERS.map((letter) => [letter, fc.constantFrom(0, 1, 2, 2, 3, 3)])));
  property(
    [operands, fc.shuffledSubarray(LETTERS), sizes, fc.constantFrom(...LETTERS)],
    (inputs, wanted, size, broadcast) => {
      const output = wanted.filter((letter) => inputs.flat().includes(letter));
      const sizeIn = (i, letter) => (i > 0 && letter === broadcast && inputs[0].includes(letter) ? 1 : size[letter]);
      const tensors = inputs.map((letters, i) =>
        sample(
          letters.map((letter) => sizeIn(i, letter)),
          i,
        ),
      );
      const equation = `${inputs.map((letters) => letters.join("")).join(",")}->${output.join("")}`;
      assertClose(einsum(equation, ...tensors), naiveEinsum(inputs, output, size, tensors), 1e-5, equation);
    },
    400,
  );
});

test("einsum picks an order that keeps its steps small", () => {
  scope(() => {
    // From left to right, the first step would have 10^10 elements.
    const v = ones([100_000]);
    assert.equal(einsum("i,j,i,j->", v, v, v, v).item(), 1e10);
    assertClose(einsum("ik,kj,j->i", ones([100_000, 2]), ones([2, 100_000]), v).slice([0, 2]), [2e5, 2e5]);
  });
});

test("einsum of quantized tensors gives float32", () => {
  scope(() => {
    const q = sample([3, 3], 1).quantize();
    for (const equation of ["ji", "ii->i", "ij->i"]) {
      assert.equal(einsum(equation, q).dtype, "float32");
      assertClose(einsum(equation, q), einsum(equation, q.dequantize()));
    }
  });
});

test("einsum leaves only its result, also when it refuses", () => {
  scope(() => {
    const a = ones([2, 3]);
    const before = memory().tensors;
    einsum("ij", a).dispose();
    einsum("ij,kj,kl->l", a, a, a).dispose();
    for (const equation of ["ij->k", "ij->ii", "i1", "i..j", "ij->i->j", "ij,jk", "...i...", 3])
      assert.throws(() => einsum(equation, a), ArgumentError, `${equation}`);
    for (const equation of ["i", "ijk", "ii", "ijk..."]) assert.throws(() => einsum(equation, a), ShapeError, equation);
    assert.throws(() => einsum("i", [1, 2]), ArgumentError);
    assert.equal(memory().tensors, before);
    assert.equal(a.sum().item(), 6);
  });
});
