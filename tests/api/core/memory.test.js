import assert from "node:assert/strict";
import { test } from "node:test";
import {
  ArgumentError,
  DisposedError,
  full,
  grad,
  memory,
  ones,
  scope,
  Tensor,
  tensor,
  zeros,
} from "../../support/lib.js";

const inUse = () => [memory().tensors, memory().bytes];

test("dispose frees at once, twice is harmless, and views stay valid", () => {
  const before = inUse();
  const base = tensor([1, 2, 3, 4]);
  const view = base.slice([1, 3]);
  base.dispose();
  base.dispose();
  assert.deepEqual(view.toArray(), [2, 3]);
  view[Symbol.dispose]();
  assert.deepEqual(inUse(), before);
});

test("a disposed tensor is refused by name, wherever it is used", () => {
  const gone = tensor([1]);
  gone.dispose();
  assert.throws(() => gone.neg(), { name: "DisposedError", message: /^neg: .*disposed/ });
  assert.throws(() => ones([1]).add(gone), DisposedError);
  assert.throws(() => gone.shape, DisposedError);
  assert.throws(() => gone.keep(), DisposedError);
  assert.equal(String(gone), "tensor(disposed)");
});

test("scope frees all but what is returned or kept", () => {
  const outer = ones([1]);
  const [count] = inUse();
  let temporary;
  let kept;
  const found = scope(() => {
    temporary = ones([1]);
    kept = scope(() => ones([1]).keep());
    const cycle = { list: [ones([1]), { deep: ones([1]) }], map: new Map([["a", ones([1])]]), outer, text: "a" };
    cycle.self = cycle;
    return cycle;
  });
  assert.deepEqual([temporary.isDisposed, kept.isDisposed, outer.isDisposed], [true, false, false]);
  assert.equal(found.list[1].deep.add(found.map.get("a")).item(), 2);
  assert.equal(memory().tensors, count + 5);
});

test("what an inner scope returns belongs to the outer one", () => {
  let inner;
  scope(() => {
    inner = scope(() => ones([1]));
    assert.equal(inner.item(), 1);
  });
  assert.equal(inner.isDisposed, true);
});

test("a throw inside scope frees its tensors", () => {
  const before = inUse();
  assert.throws(() => scope(() => zeros([100]).reshape([3])), { name: "ShapeError" });
  assert.deepEqual(inUse(), before);
});

test("an async function is refused before it runs", () => {
  let hasRun = false;
  const late = async () => {
    hasRun = true;
  };
  assert.throws(() => scope(late), { name: "ArgumentError", message: /synchronous/ });
  assert.throws(() => grad(late), { name: "ArgumentError", message: /synchronous/ });
  assert.equal(hasRun, false);
});

test("a function that gives a promise is refused, and does not go on into freed tensors", async () => {
  let rest;
  const start = () => {
    const x = full([1], 3);
    rest = Promise.resolve().then(() => x.item());
    return rest;
  };
  assert.throws(() => scope(start), ArgumentError);
  assert.equal(await rest, 3);
});

test("what data() gives survives the growth of the heap", () => {
  const values = tensor([1, 2, 3]).data();
  zeros([memory().heapBytes / 4]).dispose();
  assert.deepEqual([...values], [1, 2, 3]);
  assert.equal(values.buffer.constructor, ArrayBuffer);
});

test("the class cannot be made by hand", () => {
  assert.throws(() => new Tensor([1]), { name: "ArgumentError", message: /tensor\(data\)/ });
});
