// What a program still holds after a forward, a step or an error.
import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { getRngState, grad, memory, ones, ShapeError, scope, tensor, zeros } from "../../support/lib.js";

const x = tensor([1, 2]);
const words = (count) => Array.from({ length: count }, (_, id) => [`word${id}`, id]);
const moduleOf = (forward, fields) => Object.assign(new nn.Module(), { forward, gain: tensor(1) }, fields);

class Box {}
const at = (key, make) => [make, (box, t) => Reflect.set(box, key, t), (box) => box[key]];
const mapped = (make) => [make, (map, t) => map.set("k", t), (map) => map.get("k")];
const KEY = {};

/** How to make a container, store a tensor in it, and read it back. */
const CONTAINERS = {
  "an instance": at("k", () => new Box()),
  "a symbol key": at(Symbol("k"), () => ({})),
  "a property that is not enumerable": at("k", () => Object.defineProperty({}, "k", { writable: true })),
  "a property of an array": at("k", () => []),
  "a property of a function": at("k", () => () => {}),
  "an accessor": at("k", () => {
    let value;
    return Object.defineProperty({}, "k", {
      enumerable: true,
      get: () => value,
      set(t) {
        value = t;
      },
    });
  }),
  "a proxy": at("k", () => new Proxy(new Box(), {})),
  "a proxy that makes up what is missing": at(
    "k",
    () => new Proxy({}, { get: (own, key) => own[key] ?? (key === "then" ? undefined : []) }),
  ),
  "a vocabulary": at("word7", () => Object.fromEntries(words(50_000))),
  "a long array": at(70_000, () => Array(100_000).fill(0)),
  "a map of another realm": mapped(() => runInNewContext("new Map()")),
  "a large map": mapped(() => new Map(words(50_000))),
  "a map's key": [() => new Map(), (map, t) => map.set(t, 1), (map) => [...map.keys()].at(-1)],
  "a set": [() => new Set(), (set, t) => set.add(t), (set) => [...set].at(-1)],
  "a weak map": [() => new WeakMap(), (map, t) => map.set(KEY, t), (map) => map.get(KEY)],
  "the end of a long chain": [
    () => words(20_000).reduce((next) => ({ next, end: next.end ?? next }), {}),
    (chain, t) => Reflect.set(chain.end, "k", t),
    (chain) => chain.end.k,
  ],
};

/** Each gives a module whose forward hands a container to `store`, and the argument to call it with. */
const ROUTES = {
  "a field": (box, store) => [moduleOf(store, { box })],
  "a sub-module's field": (box, store) => [moduleOf(store, { inner: [moduleOf(undefined, { box })] })],
  "an argument": (box, store) => [moduleOf(store), { nested: [box] }],
  "an argument of an inner forward": (box, store) => {
    const inner = moduleOf(store);
    return [
      moduleOf(function (input) {
        return inner.forward(input, box).mul(this.gain);
      }),
    ];
  },
};

const CALLS = {
  plainly: (run) => run(),
  "in a scope": (run) => scope(() => void run()),
  "in a step": (run, model) => new optim.SGD(model).minimize(() => run().sum()),
  "in a gradient call": (run) => grad((scale) => run().mul(scale).sum())(tensor(1)),
};

for (const [name, [make, put, get]] of Object.entries(CONTAINERS)) {
  test(`what forward stores in ${name} lives on, by any route, and also after a throw`, () => {
    const box = make();
    let count = 0;
    for (const [route, prepare] of Object.entries(ROUTES)) {
      for (const [way, call] of Object.entries(CALLS)) {
        for (const throws of [false, true]) {
          const [model, argument] = prepare(box, function (input) {
            put(box, input.add(++count).sum());
            return throws ? input.add(ones([3])) : input.mul(this.gain);
          });
          const run = () => call(() => model.forward(x, argument), model);
          if (throws) assert.throws(run, ShapeError);
          else run();
          assert.equal(get(box).item(), 3 + 2 * count, `${route}, ${way}`);
        }
      }
    }
  });

  test(`a result in ${name} lives on`, () => {
    const filled = () => {
      const box = make();
      put(box, x.add(1).sum());
      return box;
    };
    for (const box of [moduleOf(filled).forward(), scope(filled)]) assert.equal(get(box).item(), 5);
  });
}

test("a result that is also stored in large plain data outlives the scope around the call", () => {
  const model = moduleOf(function (input) {
    this.table.word1 = input.neg();
    return this.table.word1;
  });
  model.table = Object.fromEntries(words(50_000));
  scope(() => void scope(() => model.forward(x)));
  assert.deepEqual(model.table.word1.toArray(), [-1, -2]);
});

test("an input that forward stores outlives the scope that made it", () => {
  const model = moduleOf(
    function (input) {
      return this.seen.push(input);
    },
    { seen: [] },
  );
  scope(() => model.forward(x.neg()));
  assert.deepEqual(model.seen[0].toArray(), [-1, -2]);
});

test("an iterator's tensors live on, and so do those that are attached to a tensor", () => {
  const [first] = moduleOf((input) => input.neg().unbind().values()).forward(x);
  const { extra } = moduleOf((input) => Object.assign(input.neg(), { extra: [input.sum()] })).forward(x);
  assert.deepEqual([first.item(), extra[0].item()], [-1, 3]);
});

test("a thrown error keeps its tensors", () => {
  const failing = moduleOf((input) => {
    throw new Error("diverged", { cause: input.neg() });
  });
  assert.throws(
    () => failing.forward(x),
    ({ cause }) => cause.sum().item() === -3,
  );
});

test("large plain data is not read at each call, and the heap is still emptied", () => {
  let reads = 0;
  const counting = (target) =>
    new Proxy(target, {
      getOwnPropertyDescriptor: (...args) => ++reads && Reflect.getOwnPropertyDescriptor(...args),
      get: (...args) => ++reads && Reflect.get(...args),
    });
  const trie = (depth) => counting(depth > 0 ? { a: trie(depth - 1), b: trie(depth - 1), c: trie(depth - 1) } : {});
  for (const data of [counting(Object.fromEntries(words(50_000))), counting(words(50_000)), trie(9)]) {
    const model = moduleOf(
      function (input) {
        return input.add(1).mul(this.gain).sum();
      },
      { data },
    );
    const optimizer = new optim.SGD(model);
    const run = () => {
      model.forward(x, data).dispose();
      optimizer.minimize(() => model.forward(x, data));
    };
    run();
    reads = 0;
    const before = memory().tensors;
    run();
    assert.ok(reads < 20_000, `${reads} reads`);
    assert.ok(memory().tensors <= before);
  }
});

test("no getter is run", () => {
  const lazy = Object.defineProperty({}, "k", { enumerable: true, get: assert.fail });
  const model = moduleOf((input) => input.add(1).sum(), { lazy });
  assert.equal(model.forward(x, lazy).item(), 5);
  assert.deepEqual(Object.keys(model.stateDict()), ["gain"]);
});

test("a tensor left in a closure or a private field is refused with the cause and the cure", () => {
  class Private extends nn.Module {
    #last;
    forward(input) {
      this.#last = input.add(this.#last ?? 1);
      return this.#last.sum();
    }
  }
  const model = new Private();
  model.forward(x);
  assert.throws(() => model.forward(x), { name: "DisposedError", message: /the forward call.*public field.*keep\(\)/ });
});

test("a weight that was read in forward keeps its values through later steps", () => {
  const seen = [];
  const model = moduleOf(
    function (input) {
      seen.push([this.layer.weight, this.list[0], this.gain].map((t) => [t, t.toArray()]));
      return this.layer.forward(input).mul(this.list[0]).mul(this.gain);
    },
    { layer: new nn.Linear(2, 1), list: [tensor(2)] },
  );
  const optimizer = new optim.Adam(model);
  for (let step = 0; step < 3; step++) {
    model.forward(x);
    optimizer.minimize(() => model.forward(x));
  }
  for (const [held, values] of seen.flat()) assert.deepEqual(held.toArray(), values);
});

test("memory is flat while a module's own code reads its weights", () => {
  const model = moduleOf(
    function (input) {
      return input.mul(this.big.sum()).mul(this.list[0].sum()).sum();
    },
    { big: zeros([1000]), list: [zeros([1000])] },
  );
  const optimizer = new optim.SGD(model);
  const step = () => optimizer.minimize(() => model.forward(x));
  step();
  const before = memory();
  scope(() => {
    for (let count = 0; count < 50; count++) step();
    assert.ok(memory().bytes <= before.bytes && memory().tensors <= before.tensors);
  });
});

test("a refused call that draws a layer's first weights leaves the generator alone", () => {
  const layers = [new nn.Linear(3, 2), new nn.Conv1d(3, 2, 1), new nn.Embedding(1, 2)];
  const before = getRngState();
  assert.throws(() => layers[0].forward(ones([5])), ShapeError);
  assert.throws(() => layers[1].weight.dropout(2));
  assert.throws(() => layers[2].weight.reshape([7]), ShapeError);
  assert.deepEqual(getRngState(), before);
});

test("a step does not move other tensors out of the heap, such as a split data set", () => {
  const batches = scope(() => ones([4096, 256]).split(64));
  for (let count = 0; count < 40; count++) ones([1 << 20]); // Other work, so that the batches are parked.
  const held = { w: zeros([256]) };
  const optimizer = new optim.SGD(held);
  const input = batches[0].neg();
  batches[0].dispose();
  const before = memory().bytes;
  optimizer.minimize(() => input.mul(held.w).sum());
  assert.ok(before - memory().bytes < 4096, "the data set left the heap");
});
