// A checkpoint gives the plain call's gradients and side effects.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { assertClose, sample } from "../../support/check.js";
import {
  cat,
  checkpoint,
  customGrad,
  einsum,
  getRngState,
  grad,
  manualSeed,
  memory,
  ones,
  randn,
  scope,
  stack,
  tensor,
} from "../../support/lib.js";

const start = sample([2, 3], 1, { dtype: "float64" });

/** Each is a loss that wraps a part of itself, and notes what else it does in `effects`. */
const PROGRAMS = {
  "a variable that is assigned the result"(x, wrap) {
    let h = x;
    for (let count = 0; count < 3; count++) h = wrap(() => h.sin())();
    return h;
  },
  "numbers, options and data that change afterwards"(x, wrap) {
    const held = { scale: 2, dims: [0], options: { keepDim: true }, data: Float64Array.of(1, 2, 3), list: [1, 2, 3] };
    const y = wrap((v) => v.mul(held.scale).mul(tensor(held.data)).mul(tensor(held.list)).sum(held.dims, held.options))(
      x,
    );
    held.scale = held.dims[0] = held.data[0] = held.list[0] = -1;
    held.options.keepDim = false;
    return y;
  },
  "a counter and random numbers"(x, wrap, effects) {
    return wrap((v) =>
      v
        .mul(effects.push(0))
        .mul(randn([3]))
        .dropout(0.3),
    )(x);
  },
  "an extra loss that leaves through a closure"(x, wrap, effects) {
    const extra = [];
    const y = wrap((v) => {
      while (extra.length < 4) extra.push((extra.at(-1) ?? v).tanh());
      return extra[1].exp();
    })(x);
    effects.push(extra[2].keep());
    return y.add(stack(extra.reverse()).sum(0));
  },
  "a cache that grows"(x, wrap, effects) {
    const cache = { keys: x };
    const append = wrap((v, held) => {
      held.keys = cat([held.keys, v.square()]);
      return held.keys.sum(0);
    });
    const y = append(append(x, cache).unsqueeze(0), cache);
    effects.push(cache.keys.keep());
    return y;
  },
  "a tensor that is disposed afterwards"(x, wrap) {
    const scale = x.add(2);
    const y = wrap((v) => v.mul(scale))(x);
    scale.dispose();
    return y;
  },
  "a change of mode and of weights"(x, wrap, effects) {
    const model = new nn.Sequential(new nn.Linear(3, 3), new nn.BatchNorm1d(3, { eps: 0.1 }), new nn.Dropout(0.2)).cast(
      "float64",
    );
    const y = wrap((v) => model.forward(v))(x);
    effects.push(...Object.values(model.stateDict()).map((t) => t.keep()));
    model.eval().loadStateDict({ "0.weight": ones([3, 3]) }, { strict: false });
    return y.mul(x);
  },
  withParameters(x, wrap) {
    const layer = new nn.Linear(3, 2);
    return layer.withParameters({ weight: x.sin() }, () => wrap((v) => layer.forward(v))(x));
  },
  "a custom gradient that uses a temporary"(x, wrap) {
    return wrap((v) => {
      const slope = scope(() => v.cos().mul(3));
      return customGrad(
        (a) => a.sin(),
        (g) => g.mul(slope),
      )(v.mul(2)).square();
    })(x);
  },
  "a gradient call"(x, wrap) {
    return wrap((v) => grad((u) => wrap(() => u.mul(v).sin())().sum())(v.exp()).mul(v))(x);
  },
  "ops of several inputs and results"(x, wrap) {
    return wrap((v) => {
      const [a, b] = v.unbind();
      const { values, indices } = cat([a, b.neg()]).sort();
      return einsum("i,j->ij", values, a).mul(indices.unsqueeze(1));
    })(x);
  },
  "a branch on a value, and a caught error"(x, wrap) {
    return wrap((v) => {
      assert.throws(() => v.reshape([5]));
      return v.sum().item() > -9 ? v.square() : v;
    })(x);
  },
  "updates in place"(x, wrap, effects) {
    const buffer = x.mul(2);
    const y = wrap((v) => {
      const before = buffer.square();
      buffer.sliceAssignInPlace(v.slice(0).sin(), 1);
      return before.sliceAssignInPlace(buffer.slice(1), 0).mul(buffer);
    })(x);
    effects.push(buffer.sliceAssignInPlace(7, 0).keep());
    return y.mul(buffer);
  },
  "the input itself, and a constant"(x, wrap) {
    return wrap((v) => v)(x).mul(wrap(() => ones([3]).add(1))());
  },
};

const ORDERS = { first: (f) => grad(f), second: (f) => grad((x) => grad(f)(x).square().sum()) };

for (const [name, program] of Object.entries(PROGRAMS)) {
  test(`checkpoint is the plain call, with ${name}`, () => {
    for (const [note, order] of Object.entries(ORDERS)) {
      const [want, ...others] = [(f) => f, checkpoint, (f) => checkpoint(checkpoint(f))].map((wrap) => {
        manualSeed(1);
        const effects = [];
        const gradient = order((x) => program(x, wrap, effects).sin().sum())(start);
        return { gradient, effects: effects.flatMap((e) => (e.shape ? [...e.data()] : e)), random: getRngState() };
      });
      for (const got of others) {
        assertClose(got.gradient, want.gradient, 1e-12, note);
        assertClose(got.effects, want.effects, 1e-12, note);
        assert.deepEqual(got.random, want.random);
      }
    }
  });
}

test("a checkpoint of any layer keeps no activations, and a step leaves nothing behind", () => {
  const layers = [
    new nn.Linear(16, 16),
    new nn.Conv1d(64, 64, 3, { padding: 1 }),
    new nn.BatchNorm1d(64),
    new nn.LayerNorm(16),
    new nn.GroupNorm(2, 64),
    new nn.Dropout(),
    new nn.GRU(16, 16),
    new nn.LSTM(16, 16),
    new nn.TransformerEncoderLayer(16, 2, { dimFeedforward: 32 }),
    new nn.Lambda(
      customGrad(
        (a) => a.sin(),
        (g, [a]) => g.mul(a.cos()),
      ),
    ),
  ];
  const x = sample([32, 64, 16], 1);
  for (const layer of layers) {
    const model = Object.assign(new nn.Module(), { gain: ones([16]), layer });
    const optimizer = new optim.SGD(model);
    const block = checkpoint((v) => {
      const y = layer.forward(v.mul(model.gain).sin());
      return (y.output ?? y).sin().sum();
    });
    optimizer.minimize(() => block(x));
    const before = memory();
    optimizer.minimize(() => {
      const loss = block(x);
      assert.ok(memory().bytes - before.bytes < x.nbytes / 2, layer.constructor.name);
      return loss;
    });
    assert.ok(memory().tensors <= before.tensors && memory().bytes <= before.bytes, layer.constructor.name);
  }
});

test("a throw inside a checkpoint leaves nothing behind", () => {
  const before = memory().tensors;
  assert.throws(() => grad((x) => checkpoint((v) => v.sin().reshape([5]))(x))(start), { name: "ShapeError" });
  assert.equal(memory().tensors, before);
});
