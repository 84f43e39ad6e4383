// Data on its way in and out, and what bad arguments get.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { runInNewContext } from "node:vm";
import { arange, cat, fromImage, full, ones, tensor, toImage, zeros } from "../../support/lib.js";

test("a typed array sets the dtype, is copied, and may come from another realm", () => {
  const source = Int16Array.of(1, 2, 3, 4).subarray(1);
  const t = tensor(source);
  source[0] = 9;
  assert.deepEqual([t.dtype, t.toArray()], ["int16", [2, 3, 4]]);
  assert.equal(tensor(runInNewContext("new Float64Array(2)"), runInNewContext("({ shape: [2, 1] })")).dtype, "float64");
  assert.equal(tensor(Buffer.from([1])).dtype, "uint8");
  assert.deepEqual(tensor([Float32Array.of(1), Float32Array.of(2)]).toArray(), [[1], [2]]);
});

test("bytes become bool by being nonzero", () => {
  assert.equal(
    tensor(Uint8Array.of(0, 2, 255), { dtype: "bool" })
      .sum()
      .item(),
    2,
  );
});

test("64-bit integers keep every digit", () => {
  assert.deepEqual(
    [
      ...tensor([2n ** 63n - 1n])
        .sub(2n ** 62n + 1n)
        .data(),
    ],
    [2n ** 62n - 2n],
  );
  assert.deepEqual([...full([1], 2n ** 64n - 1n, { dtype: "uint64" }).data()], [2n ** 64n - 1n]);
  assert.deepEqual([...full([1], 2n ** 63n - 1n, { dtype: "uint64" }).data()], [2n ** 63n - 1n]);
  assert.throws(() => tensor([2n ** 63n]), { name: "DTypeError" });
  assert.throws(() => tensor([1n]).add(2n ** 63n), { name: "DTypeError" });
});

test("a number that the dtype cannot hold is refused, but compares by its true value", () => {
  const bytes = tensor([0, 255], { dtype: "uint8" });
  assert.throws(() => bytes.add(256), { name: "DTypeError", message: /add: uint8 cannot hold 256/ });
  assert.deepEqual(
    [bytes.lt(256).toArray(), bytes.eq(-1).toArray()],
    [
      [true, true],
      [false, false],
    ],
  );
  assert.throws(() => tensor(Int32Array.of(300), { dtype: "uint8" }), { name: "DTypeError" });
});

test("printing aligns, elides and wraps", () => {
  assert.equal(
    inspect(
      tensor([
        [1.5, -20],
        [NaN, 0.25],
      ]),
    ),
    "tensor([[  1.50, -20.00],\n        [   nan,   0.25]], shape=[2, 2], dtype=float32)",
  );
  assert.equal(String(arange(0, 2000)), "tensor([   0,    1,    2, ..., 1997, 1998, 1999], shape=[2000], dtype=int32)");
  assert.equal(String(tensor([1e10, 1e-7])), "tensor([1e+10,  1e-7], shape=[2], dtype=float32)");
  assert.equal(String(tensor(true)), "tensor(true, shape=[], dtype=bool)");
  assert.equal(String(zeros([0, 2])), "tensor([], shape=[0, 2], dtype=float32)");
  assert.ok(
    String(zeros([500]))
      .split("\n")
      .slice(0, -1)
      .every((line) => line.length <= 80),
  );
  assert.ok(String(ones([1]).expand([40_000, 40_000])).length < 400);
});

test("images go in and come back", () => {
  const image = { width: 2, height: 1, data: Uint8ClampedArray.of(255, 0, 0, 9, 1, 2, 3, 255) };
  assert.deepEqual(toImage(fromImage(image, { channels: 4 })), image);
  assert.deepEqual(fromImage(image, { channels: 1 }).toArray(), [[[76], [2]]]);
  assert.deepEqual([...toImage(fromImage(image).div(255)).data], [255, 0, 0, 255, 1, 2, 3, 255]);
  assert.throws(() => toImage(zeros([3, 8, 8])), { name: "ShapeError" });
});

test("a bad argument gets its class, the op's name and the way to mend it", () => {
  const x = ones([2, 3]);
  for (const [call, name, message] of [
    [() => x.add([1, 2, 3]), "ArgumentError", /add: other must be a tensor \(make one with tensor\(data\)\)/],
    [() => x.sum(0, { keepdim: true }), "ArgumentError", /sum: unknown option "keepdim"; the options are keepDim/],
    [() => x.sum(0, true), "ArgumentError", /an object such as \{ keepDim \}/],
    [() => x.reshape(3, 2), "ArgumentError", /reshape: takes at most 1/],
    [() => x.reshape([NaN]), "ArgumentError", /whole number, but got NaN/],
    [() => zeros([1.5]), "ArgumentError", /whole number, but got 1.5/],
    [() => zeros([2 ** 31]), "ShapeError", /fewer than 2\^31/],
    [() => x.sum(2), "IndexError", /dim 2 is out of range; it must be from -2 to 1/],
    [() => x.add(ones([2])), "ShapeError", /add: shapes \[2, 3\] and \[2\] do not broadcast/],
    [() => cat(x), "ArgumentError", /an array of tensors, but got a tensor/],
    [() => tensor([[1, 2], [3]]), "ShapeError", /ragged/],
    [() => tensor(x), "ArgumentError", /but got a tensor/],
    [() => tensor(new DataView(new ArrayBuffer(4))), "ArgumentError", /but got a DataView/],
    [() => x.cast("float"), "DTypeError", /must be one of .*float32/],
    [() => x.neg.call(undefined), "ArgumentError", /must be called on a tensor/],
  ]) {
    assert.throws(call, { name, message });
  }
});

test("a tensor of one element compares as its number, and a larger one refuses to", () => {
  assert.deepEqual([tensor(3) > 2, tensor([3]) < 2, Number(tensor(true))], [true, false, 1]);
  assert.throws(() => tensor([1, 2]) > 0, { name: "ShapeError" });
  assert.equal(`${tensor(3)}`, tensor(3).toString());
});

test("an error shows the numbers that it is about", () => {
  assert.throws(() => arange(-2.5, 1e21, { step: -0.1 }), /steps of -0.1 do not lead from -2.5 to 1e\+21/);
  assert.throws(
    () => ones([2, 30]).reshape([-1, 7]),
    /shape \[-1, 7\] does not fit the 60 elements of shape \[2, 30\]/,
  );
});
