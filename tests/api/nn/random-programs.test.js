// Seeded programs over modules, optimizers, checkpoints and thrown errors, each beside the same program in plain
// tensors, which has none of those: only `grad`, and updates that are written out.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { assertClose, sample, seeded } from "../../support/check.js";
import { checkpoint, grad, manualSeed, ones, scope, zeros } from "../../support/lib.js";

const [BATCH, WIDTH] = [4, 3];
const WIDE = { dtype: "float64" };
const VOCABULARY = Object.fromEntries(Array.from({ length: 3000 }, (_, id) => [`word${id}`, id]));

class Stop extends Error {}

class Log {
  means = [];
}

/** A module whose one parameter lies in a container. */
const gainIn = (name, wrap, unwrap) => ({
  parameters: { [`held.${name}`]: [WIDTH] },
  build: () =>
    new (class extends nn.Module {
      held = wrap(ones([WIDTH], WIDE));
      forward(x) {
        return x.mul(unwrap(this.held)).sin();
      }
    })(),
  plain: (x, p) => x.mul(p[`held.${name}`]).sin(),
});

/** Each kind of layer twice: as a module, and as a function of its parameters `p` and its state `s`. */
const KINDS = [
  {
    parameters: { weight: [WIDTH, WIDTH], bias: [WIDTH] },
    build: () => new nn.Linear(WIDTH, WIDTH).cast("float64"),
    plain: (x, p) => x.matmul(p.weight.transpose()).add(p.bias),
  },
  gainIn(
    "0",
    (gain) => [gain],
    ([gain]) => gain,
  ),
  gainIn(
    "0",
    (gain) => new Set([gain]),
    ([gain]) => gain,
  ),
  gainIn(
    "gain",
    (gain) => new Map([["gain", gain]]),
    (map) => map.get("gain"),
  ),
  gainIn(
    "gain",
    (gain) => ({ gain, words: VOCABULARY }),
    ({ gain }) => gain,
  ),
  {
    parameters: {},
    build: () => new nn.Dropout(0.3),
    plain: (x, _p, _s, { isTraining }) => (isTraining ? x.dropout(0.3) : x),
  },
  {
    parameters: { weight: [WIDTH], bias: [WIDTH] },
    build: () => new nn.BatchNorm1d(WIDTH, { eps: 0.1 }).cast("float64"),
    plain(x, p, s, { isTraining }) {
      s.mean ??= zeros([WIDTH], WIDE).keep();
      s.variance ??= ones([WIDTH], WIDE).keep();
      const [mean, variance] = isTraining ? [x.mean(0), x.variance(0, { correction: 0 })] : [s.mean, s.variance];
      if (isTraining) {
        s.mean = s.mean.lerp(mean.detach(), 0.1).keep();
        s.variance = s.variance.lerp(x.detach().variance(0), 0.1).keep();
      }
      return x.sub(mean).div(variance.add(0.1).sqrt()).mul(p.weight).add(p.bias);
    },
  },
  {
    // A recurrent state, a mask that is cached at the first call, and a history in a sub-object.
    parameters: { decay: [WIDTH] },
    build: () =>
      new (class extends nn.Module {
        decay = ones([WIDTH], WIDE);
        log = new Log();
        forward(x) {
          this.mask ??= ones([BATCH, WIDTH], WIDE).tril(1);
          this.hidden = x.add(this.hidden?.mul(this.decay) ?? 0).tanh();
          this.log.means.push(x.mean());
          return this.hidden.mul(this.mask).add(this.log.means[0]);
        }
      })(),
    plain(x, p, s) {
      s.hidden = x
        .add(s.hidden?.mul(p.decay) ?? 0)
        .tanh()
        .keep();
      s.first ??= x.mean().keep();
      return s.hidden.mul(ones([BATCH, WIDTH], WIDE).tril(1)).add(s.first);
    },
  },
];

class Chain extends nn.Module {
  constructor(layers, wraps, hasVocabulary) {
    super();
    this.layers = new Map(layers.entries());
    this.wraps = wraps;
    this.vocabulary = hasVocabulary ? VOCABULARY : {};
  }

  forward(input, log, stopAt) {
    let x = input;
    for (const [index, layer] of this.layers) {
      const step = () => {
        if (index === stopAt) throw new Stop();
        log.means.push(x.mean());
        return layer.forward(x);
      };
      x = this.wraps[index](step)();
    }
    return x;
  }
}

const OPTIMIZERS = [
  {
    build: (model) => new optim.SGD(model, { lr: 0.05, momentum: 0.5 }),
    plain(w, g, s) {
      s.velocity = g.add(s.velocity?.mul(0.5) ?? 0);
      return w.sub(s.velocity.mul(0.05));
    },
  },
  {
    build: (model) => new optim.Adam(model, { lr: 0.05, eps: 1e-3 }),
    plain(w, g, s) {
      s.step = (s.step ?? 0) + 1;
      s.first = g.mul(1 - 0.9).add(s.first?.mul(0.9) ?? 0);
      s.second = g
        .square()
        .mul(1 - 0.999)
        .add(s.second?.mul(0.999) ?? 0);
      const divisor = s.second
        .div(1 - 0.999 ** s.step)
        .sqrt()
        .add(1e-3);
      return w.sub(
        s.first
          .div(1 - 0.9 ** s.step)
          .div(divisor)
          .mul(0.05),
      );
    },
  },
];

const WRAPS = [(f) => f, checkpoint, (f) => checkpoint(checkpoint(f))];

function run(seed) {
  const next = seeded(seed);
  const below = (count) => Math.floor(next() * count);
  const pick = (choices) => choices[below(choices.length)];
  const kinds = [KINDS[0], ...Array.from({ length: 1 + below(4) }, () => pick(KINDS))];
  const method = pick(OPTIMIZERS);
  const layers = kinds.map(({ build }) => build());
  const model = scope(
    () =>
      new Chain(
        layers,
        kinds.map(() => pick(WRAPS)),
        next() < 0.3,
      ),
  );
  const optimizer = method.build(pick([model, [model], new Map([["model", model]])]));

  const nameOf = (index, key) => `layers.${index}.${key}`;
  const weights = {};
  for (const [index, { parameters }] of kinds.entries())
    for (const [key, shape] of Object.entries(parameters))
      weights[nameOf(index, key)] = sample(shape, below(1e6), WIDE);
  model.loadStateDict(weights, { strict: false });
  const plain = { isTraining: true, states: kinds.map(() => ({})), moments: {}, frozen: new Set(), log: new Log() };
  const log = new Log();
  const held = [];

  /** Notes in `read` the parameters that it reads. */
  function plainForward(input, values, stopAt, read = new Set()) {
    return kinds.reduce((x, kind, index) => {
      if (index === stopAt) throw new Stop();
      plain.log.means.push(x.mean().keep());
      const own = new Proxy({}, { get: (_, key) => read.add(nameOf(index, key)) && values[nameOf(index, key)] });
      return kind.plain(x, own, plain.states[index], plain);
    }, input);
  }

  /** Runs both sides with the same random numbers. Both must stop, or neither. */
  function both(withModules, withTensors) {
    const randomSeed = below(1e6);
    const [got, want] = [withModules, withTensors].map((side) => {
      manualSeed(randomSeed);
      try {
        return side();
      } catch (error) {
        if (error instanceof Stop) return [-1];
        throw error;
      }
    });
    assertClose(got, want, 1e-9);
  }

  const request = () => ({
    x: sample([BATCH, WIDTH], below(1e6), WIDE),
    stopAt: next() < 0.25 ? below(kinds.length) : -1,
    around: pick([(f) => f(), scope]),
    wrap: pick(WRAPS),
  });
  const lossOf = (y, { means }) => y.square().mean().add(means.at(-1));

  function train() {
    const { x, stopAt, around, wrap } = request();
    const loss = () => lossOf(wrap((input) => model.forward(input, log, stopAt))(x), log);
    const byHand = () => {
      const { loss: value, grads } = optimizer.gradients(loss);
      optimizer.step(grads);
      return value;
    };
    const step = pick([() => optimizer.minimize(loss), byHand]);
    both(
      () => [around(step)],
      () => {
        const read = new Set();
        let value;
        const grads = grad((values) => {
          const total = lossOf(plainForward(x, values, stopAt, read), plain.log);
          value = total.item();
          return total;
        })(weights);
        for (const name of read) {
          if (plain.frozen.has(name)) continue;
          plain.moments[name] ??= {};
          weights[name] = method.plain(weights[name], grads[name], plain.moments[name]);
        }
        return [value];
      },
    );
  }

  function infer() {
    const { x, stopAt, around } = request();
    both(
      () => around(() => model.forward(x, log, stopAt)),
      () => plainForward(x, weights, stopAt),
    );
  }

  const ACTIONS = [
    ...[train, train, train, infer, infer],
    () => {
      plain.isTraining = !plain.isTraining;
      model.train(plain.isTraining);
    },
    () => {
      const name = pick(Object.keys(weights).slice(1));
      if (plain.frozen.delete(name)) model.unfreeze(name);
      else model.freeze(plain.frozen.add(name) && name);
    },
    () =>
      held.push(
        [layers[0].weight, weights["layers.0.weight"]],
        [model.stateDict()["layers.0.bias"], weights["layers.0.bias"]],
      ),
    () =>
      scope(() => {
        model.loadStateDict(model.stateDict());
        optimizer.loadStateDict(optimizer.stateDict());
      }),
  ];
  for (let count = 0; count < 16; count++) pick(ACTIONS)();

  const state = model.stateDict();
  for (const name of Object.keys(weights)) assertClose(state[name], weights[name], 1e-9, name);
  for (const [got, want] of held) assertClose(got, want, 1e-9);
  assertClose(...[log, plain.log].map(({ means }) => means.map((mean) => mean.item())), 1e-9);
  const trainable = Object.keys(weights).filter((name) => !plain.frozen.has(name));
  assert.deepEqual(Object.keys(model.parameters()), trainable);
}

test("programs of modules, optimizers, checkpoints and errors give what plain tensors give", () => {
  for (let seed = 0; seed < Number(process.env.SMOLDER_PROGRAMS ?? 60); seed++) {
    try {
      run(seed);
    } catch (error) {
      throw new Error(`seed ${seed}: ${error.message}`, { cause: error });
    }
  }
});
