// What is trained and saved, and what is not.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { root } from "../../../scripts/lib/run.js";
import { assertClose } from "../../support/check.js";
import { ArgumentError, grad, ones, tensor, zeros } from "../../support/lib.js";

const x = tensor([1, 2]);
const moduleOf = (forward, fields) => Object.assign(new nn.Module(), { forward }, fields);
const keysOf = (dict) => Object.keys(dict);

class Helper {
  constructor(item) {
    this.item = item;
  }
}

/** The names of the tensors that some steps change. */
function trained(
  model,
  { target = model, steps = 3, Optimizer = optim.SGD, loss = () => model.forward(x).sum() } = {},
) {
  const optimizer = new Optimizer(target, { lr: 0.01 });
  optimizer.minimize(loss);
  const before = model.stateDict();
  for (let step = 0; step < steps; step++) optimizer.minimize(loss);
  const after = model.stateDict();
  return keysOf(before).filter((name) => !after[name].eq(before[name]).all().item());
}

test("layers in any container are trained, saved, loaded, cast and switched", () => {
  for (const [key, wrap, unwrap] of [
    ["a", (layer) => new Map([["a", layer]]), (map) => map.get("a")],
    ["7", (layer) => new Map([[7, layer]]), (map) => map.get(7)],
    ["0", (layer) => new Map([[{}, layer]]), (map) => [...map.values()][0]],
    ["0", (layer) => new Set([layer]), ([layer]) => layer],
    ["item", (layer) => new Helper(layer), ({ item }) => item],
    ["0.a.item", (layer) => [new Map([["a", new Helper(layer)]])], ([map]) => map.get("a").item],
  ]) {
    const build = () =>
      moduleOf(
        function (input) {
          return unwrap(this.held).forward(input);
        },
        { held: wrap(new nn.Linear(2, 1)) },
      );
    const [model, fresh] = [build(), build()];
    assert.deepEqual(trained(model), [`held.${key}.weight`, `held.${key}.bias`]);
    fresh.loadStateDict(model.stateDict());
    assertClose(fresh.forward(x), model.forward(x));
    const { training, weight } = unwrap(model.eval().cast("float64").held);
    assert.deepEqual([training, weight.dtype], [false, "float64"]);
  }
});

test("a layer that is added to large plain data later is found", () => {
  const table = Object.fromEntries(Array.from({ length: 5000 }, (_, id) => [id, id]));
  const model = moduleOf(
    function (input) {
      return (table.head?.forward(input) ?? input).mul(this.gain);
    },
    { table, gain: tensor(1) },
  );
  const optimizer = new optim.SGD(model);
  optimizer.minimize(() => model.forward(x).sum());
  table.head = new nn.Linear(2, 1);
  assert.deepEqual(keysOf(optimizer.gradients(() => model.forward(x).sum()).grads), [
    "table.head.weight",
    "table.head.bias",
    "gain",
  ]);
});

test("a tensor in an instance that is no module is trained or constant only when the program says which", () => {
  const build = () =>
    moduleOf(
      function (input) {
        return input.mul(this.gain).mul(this.helper.item);
      },
      { gain: tensor(1), helper: new Helper(tensor(2)) },
    );
  assert.throws(() => trained(build()), /uses helper.item, which is in a Helper.*unfreeze\("helper.item"\).*freeze/);
  assert.deepEqual(trained(build().freeze("helper")), ["gain"]);
  assert.deepEqual(trained(build().unfreeze("helper.item")), ["gain", "helper.item"]);
  assert.deepEqual(keysOf(build().stateDict()), ["gain", "helper.item"]);
  assert.deepEqual(build().loadStateDict({ gain: tensor(3) }).missingKeys, []);
});

test("a cache in an instance is neither trained nor in the way of loading", () => {
  const build = () =>
    moduleOf(
      function (input) {
        this.cache.item = this.cache.item.detach().pad([[0, 1]]);
        return input.mul(this.gain).add(this.cache.item.sum());
      },
      { gain: tensor(1), cache: new Helper(zeros([0])) },
    );
  const used = build();
  assert.deepEqual(trained(used), ["gain"]);
  build().loadStateDict(used.stateDict());
  used.loadStateDict(build().stateDict());
  assert.equal(used.cache.item.size, 4);
});

const CACHES = {
  "a new field": (self) => (self.mask ??= ones([2])),
  "a placeholder": (self) => (self.empty = self.empty.size > 0 ? self.empty : ones([2])),
  "a new object": (self) => Object.assign(self, { masks: self.masks ?? { two: ones([2]) } }).masks.two,
  "an array": (self) => (self.list[0] ??= ones([2])),
  "a map": (self) => (self.map.has(2) ? self.map : self.map.set(2, ones([2]))).get(2),
  "a sub-module": (self) => (self.layer.mask ??= ones([2])),
  "a sub-module's array": (self) => (self.layer.list[0] ??= ones([2])),
  "a field, from the input": (self, input) => (self.first ??= input),
  "an array, from the input": (self, input) => (self.list[0] ??= input),
};

for (const [name, cached] of Object.entries(CACHES)) {
  test(`a mask that forward caches in ${name} is never trained`, () => {
    for (const Optimizer of [optim.Adam, optim.LBFGS]) {
      for (const prepare of [
        (model) => model,
        (model) => model.forward(x) && model.loadStateDict(model.cast("float32").freeze().unfreeze().stateDict()),
      ]) {
        const layer = Object.assign(new nn.Linear(2, 2), { list: [] });
        const model = moduleOf(
          function (input) {
            return layer.forward(input).mul(cached(this, input)).square();
          },
          { layer, empty: zeros([0]), list: [], map: new Map() },
        );
        prepare(model);
        assert.deepEqual(trained(model, { Optimizer }), ["layer.weight", "layer.bias"]);
      }
    }
  });
}

test("what a loss stores beside plain parameters lives on, and is not trained", () => {
  const held = { w: tensor(3) };
  const optimizer = new optim.SGD(held, { lr: 0.25 });
  const loss = () => {
    held.scale ??= tensor(1);
    return held.w.square().mul(held.scale);
  };
  for (let step = 0; step < 2; step++) optimizer.minimize(loss);
  assert.deepEqual([held.w.item(), held.scale.item()], [0.75, 1]);
});

test("a plain parameter goes on training after a loss has changed it", () => {
  for (const halve of [(held) => (held.w = held.w.mul(0.5)), (held) => held.w.sliceAssignInPlace(held.w.mul(0.5))]) {
    const held = { w: tensor([16]), b: tensor(1) };
    const optimizer = new optim.SGD(held, { lr: 0.25 });
    const loss = () => held.w.square().sum().add(held.b);
    optimizer.minimize(loss);
    optimizer.minimize(() => halve(held) && loss());
    optimizer.minimize(loss);
    assert.deepEqual(held.w.toArray(), [1.5]);
  }
});

test("a layer that forward builds is trained, and so is a tensor once it is unfrozen by name", () => {
  const model = moduleOf(
    function (input) {
      this.layer ??= new nn.Linear(2, 1);
      this.late ??= tensor(1);
      return this.layer.forward(input).mul(this.late).mul(this.gain);
    },
    { gain: tensor(1) },
  );
  assert.deepEqual(trained(model), ["gain", "layer.weight", "layer.bias"]);
  assert.deepEqual(trained(model.unfreeze("late")), ["gain", "layer.weight", "layer.bias", "late"]);
});

test("a weight that forward swaps out and puts back is trained", () => {
  class Noisy extends nn.Linear {
    forward(input) {
      const { weight } = this;
      this.weight = weight.add(0.1);
      const output = super.forward(input);
      this.weight = weight;
      return output;
    }
  }
  const model = new Noisy(2, 1);
  model.forward(x);
  assert.deepEqual(trained(model), ["weight", "bias"]);
});

test("a learned first state is trained, though the state that starts from it is not", () => {
  const model = moduleOf(
    function (input) {
      this.state = this.state.mul(input);
      return this.state;
    },
    { first: ones([2]) },
  );
  const optimizer = new optim.SGD(model, { lr: 0.5 });
  model.state = model.first;
  optimizer.minimize(() => model.forward(x).sum());
  assert.deepEqual(
    [model.first.toArray(), model.state.toArray()],
    [
      [0.5, 0],
      [1, 2],
    ],
  );
});

test("results of parameters() stand for their modules wherever they lie, and copies of them are refused", () => {
  const build = () => new nn.Sequential(new nn.Linear(2, 2), new nn.Linear(2, 1));
  const all = ["0.weight", "0.bias", "1.weight", "1.bias"];
  for (const combine of [
    ([body, head]) => [body.parameters(), head],
    ([body, head]) => ({ body: body.parameters(), rest: new Map([[1, head.parameters()]]) }),
    (model) => [model, model.parameters()],
  ]) {
    const model = build();
    assert.deepEqual(trained(model, { target: combine(model) }), all);
  }
  for (const combine of [
    ([body, head]) => ({ ...body.parameters(), head }),
    ([body, head]) => ({ ...body.parameters(), ...head.parameters() }),
    ([body, head]) => [...Object.values(body.parameters()), head],
    ([body, head]) => [body.stateDict(), head],
    ([body, head]) => [body.weight, body.bias, head],
  ]) {
    const model = build();
    assert.throws(() => trained(model, { target: combine(model) }), /would not be trained.*the modules themselves/);
  }
});

test("a parameter that the loss took from its place too early is refused", () => {
  const held = { w: tensor(1), b: tensor(1) };
  const { w } = held;
  assert.throws(() => new optim.SGD(held).minimize(() => w.mul(held.b)), /w would not be trained/);
});

test("a layer in a private field is refused, unless it is frozen, handed in, or another optimizer's", () => {
  class Hiding extends nn.Module {
    gain = tensor(1);
    #layer;
    constructor(make) {
      super();
      this.#layer = make();
    }
    forward(input, given) {
      return (given?.layer ?? this.#layer).forward(input).mul(this.gain);
    }
  }
  const fresh = () => new nn.Sequential(new nn.Linear(2, 1));
  assert.throws(() => trained(new Hiding(fresh)), /Hiding calls a Sequential.*#private field.*freeze/);
  const teacher = fresh();
  const owned = (layer) => new optim.SGD(layer) && layer;
  for (const make of [() => fresh().freeze(), () => teacher, () => owned(fresh()), () => new nn.Tanh()])
    assert.deepEqual(trained(new Hiding(make)), ["gain"]);
  const [model, layer] = [new Hiding(fresh), fresh()];
  assert.deepEqual(trained(model, { loss: () => model.forward(x, { layer }) }), ["gain"]);
});

test("step refuses a copy of the parameters, unless the gradients can be the copy's own", () => {
  const model = new nn.Linear(2, 1);
  const gradientsAt = grad((given) => model.withParameters(given, () => model.forward(x)));
  const copy = { ...model.parameters() };
  const optimizer = new optim.SGD(copy, { lr: 1 });
  assert.throws(() => optimizer.step(gradientsAt(model.parameters())), /step: weight would not be trained/);
  optimizer.step(gradientsAt(copy));
  assertClose(copy.bias, model.bias.sub(1));
});

test("a weight goes on training after a loss has assigned to it once, as for pruning", () => {
  let calls = 0;
  const model = moduleOf(
    function (input) {
      if (++calls === 1) this.layer.weight = this.layer.weight.detach().mul(2);
      if (calls === 3) this.gain = tensor(5);
      return this.layer.forward(input).mul(this.gain);
    },
    { gain: tensor(1), layer: new nn.Linear(2, 1) },
  );
  assert.deepEqual(trained(model), ["gain", "layer.weight", "layer.bias"]);
  assert.notEqual(model.gain.item(), 5);
});

test("a weight that every forward constrains is trained from its new value", () => {
  for (const constrain of [
    (layer) => layer.weight.sliceAssignInPlace(0, 0),
    (layer) => Object.assign(layer, { weight: layer.weight.sliceAssign(0, 0) }),
  ]) {
    const layer = new nn.Linear(1, 2, { bias: false });
    layer.loadStateDict({ weight: tensor([[3], [4]]) });
    const loss = () =>
      constrain(layer) &&
      layer
        .forward(ones([1]))
        .square()
        .sum();
    const optimizer = new optim.SGD(layer, { lr: 0.25 });
    assert.deepEqual([optimizer.minimize(loss), optimizer.minimize(loss)], [16, 4]);
    assert.deepEqual(layer.weight.toArray(), [[0], [1]]);
    new optim.LBFGS(layer).minimize(loss);
    assertClose(layer.weight, zeros([2, 1]), 1e-5);
  }
});

test("a tensor that the loss updates in place keeps the updates, and is not trained", () => {
  const model = moduleOf(
    function (input) {
      for (const counts of [this.counts, this.list[0]]) counts.sliceAssignInPlace(counts.slice(0).add(1), 0);
      return input.mul(this.gain).mul(this.counts).mul(this.list[0]);
    },
    { gain: tensor(1), counts: ones([2]), list: [ones([2])] },
  );
  trained(model);
  assert.deepEqual(
    [model.counts.toArray(), model.list[0].toArray(), keysOf(model.parameters())],
    [[5, 1], [5, 1], ["gain"]],
  );
});

test("a parameter that is also given to forward is trained", () => {
  const model = moduleOf(
    function (input) {
      return this.prompts.length > 0 && input.square();
    },
    { prompts: [ones([2])] },
  );
  model.forward(model.prompts[0]);
  assert.deepEqual(trained(model, { loss: () => model.forward(model.prompts[0]).sum() }), ["prompts.0"]);
  model.forward(model.prompts[0]);
  assert.deepEqual(keysOf(model.parameters()), ["prompts.0"]);
});

test("a copy of the parameters is trained by itself if the loss uses the copy", () => {
  const model = new nn.Linear(2, 1);
  const copy = { ...model.parameters() };
  const before = copy.bias.item();
  assert.deepEqual(
    trained(model, { target: copy, loss: () => model.withParameters(copy, () => model.forward(x)) }),
    [],
  );
  assertClose([copy.bias.item()], [before - 0.04], 1e-6);
});

test("names that collide, and holders that are read-only, are refused", () => {
  const twice = moduleOf(undefined, { "a.b": tensor(1), a: { b: tensor(2) } });
  assert.throws(() => twice.stateDict(), /two tensors have the name a.b/);
  const fixed = Object.freeze({ w: tensor(1) });
  assert.throws(() => new optim.SGD(fixed).minimize(() => fixed.w), { name: "ArgumentError", message: /read-only/ });
});

test("grad takes maps and instances, and gives the same form", () => {
  const found = grad((map) => map.get("a").item.square())(new Map([["a", new Helper(tensor(3))]])).get("a");
  assert.deepEqual([found instanceof Helper, found.item.item()], [true, 6]);
  assert.throws(() => grad(() => tensor(1))(new nn.Linear(1, 1)), ArgumentError);
});

test("tensors and layers of a second copy of the package are refused by that name", async (t) => {
  mkdirSync(join(root, "build"), { recursive: true });
  const folder = mkdtempSync(join(root, "build", "second-copy-"));
  t.after(() => rmSync(folder, { recursive: true }));
  cpSync(dirname(fileURLToPath(import.meta.resolve("smolder-tensor"))), folder, { recursive: true });
  const [other, otherNn] = await Promise.all(
    ["index", "nn"].map((name) => import(pathToFileURL(join(folder, `${name}.js`)))),
  );
  await other.init({ threads: 1 });
  const [foreign, layer] = [other.ones([2]), new otherNn.Linear(2, 1)];
  for (const run of [
    () => x.add(foreign),
    () => new nn.Linear(2, 1).forward(foreign),
    () => new nn.Sequential(layer),
    () => moduleOf(undefined, { layer }).eval(),
    () => moduleOf(undefined, { list: [foreign] }).stateDict(),
    () => new nn.Linear(1, 2).loadStateDict({ bias: foreign }, { strict: false }),
    () => new optim.SGD([x, layer]).minimize(() => x.sum()),
    () => new optim.SGD(layer).minimize(() => x.sum()),
    () => grad((input) => input.sum())(foreign),
    () => grad(() => foreign)(x),
  ])
    assert.throws(run, { name: "ArgumentError", message: /another copy of smolder-tensor/ }, String(run));
});

test("optimizers and schedules are left alone by frameworks that wrap plain objects, as Vue does", () => {
  const optimizer = new optim.SGD([x]);
  for (const made of [optimizer, new optim.LBFGS([x]), new optim.StepLR(optimizer, 1)])
    assert.notEqual(Object.prototype.toString.call(made), "[object Object]");
});

test("freeze and unfreeze take patterns", () => {
  const model = new nn.Sequential(new nn.Linear(2, 2), new nn.Linear(2, 2));
  assert.deepEqual(keysOf(model.freeze(/weight/g, "1").parameters()), ["0.bias"]);
  assert.deepEqual(keysOf(model.unfreeze(/^1\./).parameters()), ["0.bias", "1.weight", "1.bias"]);
  assert.throws(() => model.freeze("0", /gamma/), /RegExp that matches one, but got "\/gamma\/"/);
  assert.equal(keysOf(model.parameters()).length, 3);
});

test("a module prints its tree and sizes, and every layer its own name", () => {
  class Model extends nn.Module {
    blocks = [new nn.Sequential(new nn.Linear(400, 8).freeze("bias"), new nn.ReLU())];
    gains = { all: ones([8], { dtype: "float16" }) };
    head = new nn.Linear(8, 2, { bias: false });
  }
  assert.deepEqual(String(new Model()).split("\n"), [
    "Model (gains.all float16[8])",
    "  blocks.0: Sequential",
    "    0: Linear (weight float32[8, 400], bias float32[8])",
    "    1: ReLU",
    "  head: Linear (weight float32[2, 8])",
    "3,232 values, 3,224 trainable, 12.9 KB",
  ]);
  // A minifier renames classes, so each states its name.
  for (const [name, Class] of Object.entries(nn))
    assert.deepEqual([Class.name, Object.getOwnPropertyDescriptor(Class, "name").writable], [name, true]);
});
