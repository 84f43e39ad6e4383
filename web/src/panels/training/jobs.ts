import { init, linspace, manualSeed, meshgrid, scope, stack, tensor } from "smolder-tensor";
import * as nn from "smolder-tensor/nn";
import { Adam } from "smolder-tensor/optim";
import { imageOf } from "../../lib/heat.js";
import { DATASETS } from "./datasets.js";

// The products are too small to share among threads.
await init({ threads: 1 });

const ACTIVATIONS = { ReLU: nn.ReLU, Tanh: nn.Tanh, GELU: nn.GELU };

export interface Settings {
  dataset: keyof typeof DATASETS;
  activation: keyof typeof ACTIVATIONS;
  width: number;
  depth: number;
  lr: number;
  seed: number;
}

const SIDE = 96;
const axis = linspace(1 / SIDE - 1, 1 - 1 / SIDE, SIDE);
const grid = stack(meshgrid([axis, axis], { indexing: "xy" }), 2).reshape([-1, 2]);

/** The classes' colours in styles/panels.css. */
const COLORS = tensor([
  [0.98, 0.45, 0.09],
  [0.23, 0.51, 0.96],
  [0.06, 0.73, 0.51],
]);

function sessionOf({ dataset, activation, width, depth, lr, seed }: Settings) {
  manualSeed(seed);
  const { points, labels } = scope(DATASETS[dataset]);
  const classes = labels.max().item() + 1;
  const hidden = Array.from({ length: depth }, (_, index) => [
    new nn.Linear(index ? width : 2, width),
    new ACTIVATIONS[activation](),
  ]);
  const model = new nn.Sequential(...hidden.flat(), new nn.Linear(width, classes));
  return { points, labels, classes, model, optimizer: new Adam(model, { lr }), losses: [] as number[], busyMs: 0 };
}

let session: ReturnType<typeof sessionOf>;

export function begin(settings: Settings) {
  for (const part of session ? [session.optimizer, session.model, session.points, session.labels] : []) part.dispose();
  session = sessionOf(settings);
  return { points: session.points.toArray<number[][]>(), labels: session.labels.toArray<number[]>() };
}

/** Trains for so many more steps, up to `last`, and tells how things stand. */
export function advance(steps: number, last: number) {
  const { points, labels, classes, model, optimizer, losses } = session;
  const start = performance.now();
  for (let step = 0; step < steps && losses.length < last; step++)
    losses.push(optimizer.minimize(() => model.forward(points).crossEntropy(labels)));
  session.busyMs += performance.now() - start;
  return scope(() => ({
    losses,
    stepMs: session.busyMs / losses.length,
    accuracy: model.forward(points).argmax(1).eq(labels).cast("float32").mean().item(),
    boundary: imageOf(
      model
        .forward(grid)
        .softmax()
        .matmul(COLORS.narrow(0, 0, classes))
        .reshape([SIDE, SIDE, 3]),
    ),
  }));
}
