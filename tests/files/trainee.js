// Training runs that released.js saves with one build, and that the tests resume with another.
import { createHash } from "node:crypto";

export const PARTS = ["model", "optimizer", "schedule"];

/** An optimizer with all of its state in use, and a schedule for it. */
export const SETUPS = {
  SGD: [{ lr: 0.1, momentum: 0.9 }, (optim, optimizer) => new optim.StepLR(optimizer, 2)],
  Adam: [{ lr: 0.05, amsgrad: true }, (optim, optimizer) => new optim.CosineAnnealingLR(optimizer, 9)],
  RMSprop: [{ momentum: 0.5, centered: true }, (optim, optimizer) => new optim.ExponentialLR(optimizer, 0.9)],
  Adagrad: [{ lr: 0.1, lrDecay: 0.1 }, (optim, optimizer) => new optim.MultiStepLR(optimizer, [1, 4])],
  LBFGS: [{ lr: 0.05, maxIter: 2 }, (optim, optimizer) => new optim.LambdaLR(optimizer, (step) => 1 / (1 + step))],
  "AdamW-bfloat16": [
    { lr: 0.05 },
    (optim, optimizer) => {
      const stages = [new optim.LinearLR(optimizer, { totalIters: 4 }), new optim.StepLR(optimizer, 1)];
      return new optim.SequentialLR(optimizer, stages, [4]);
    },
  ],
};

/** A model with a tied weight and running statistics. */
export function trainee(name, { tensor }, nn, optim) {
  const [embedding, head] = [new nn.Embedding(6, 4), new nn.Linear(4, 6)];
  head.weight = embedding.weight;
  const model = new nn.Sequential(embedding, new nn.Linear(4, 4), new nn.BatchNorm1d(4), head);
  const [kind, dtype = "float32"] = name.split("-");
  model.cast(dtype);
  const [settings, scheduleOf] = SETUPS[name];
  const optimizer = new optim[kind](model, settings);
  const schedule = scheduleOf(optim, optimizer);
  const [tokens, targets] = [Int32Array.of(0, 1, 2, 3, 4, 5), Int32Array.of(3, 0, 5, 1, 1, 2)].map((ids) =>
    tensor(ids),
  );
  const loss = () => model.forward(tokens).cast("float32").crossEntropy(targets);
  function step() {
    const before = Number(optimizer.minimize(loss));
    schedule.step();
    return before;
  }
  return { model, optimizer, schedule, loss, step };
}

/** All that can be seen of each tensor, in a line. */
export function contentsOf(tensors) {
  const lineOf = (t) => {
    const digest = createHash("sha256").update(t.data()).digest("hex").slice(0, 16);
    return [t.dtype, `[${t.shape}]`, ...Object.values(t.quantization ?? {}), digest].join(" ");
  };
  return Object.fromEntries(Object.entries(tensors).map(([name, t]) => [name, lineOf(t)]));
}
