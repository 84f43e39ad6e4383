// The network and how it is trained. Nothing here needs Node. reference.py is the same recipe in PyTorch.
import { scope, type Tensor } from "smolder-tensor";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";

/** `images` is `uint8` `[count, 1, 28, 28]`, and `labels` is `[count]`. */
export type Examples = { images: Tensor; labels: Tensor };

export const CLASSES = ["T-shirt", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Boot"];

export const RECIPE = { epochs: 3, batchSize: 64, lr: 4e-3, weightDecay: 0.01, warmUpShare: 0.1 };

/** Of the training set's pixels. */
const [MEAN, DEVIATION] = [72.94, 90.02];

export class FashionNet extends nn.Module {
  conv1 = new nn.Conv2d(1, 16, 3, { padding: 1 });
  conv2 = new nn.Conv2d(16, 32, 3, { padding: 1 });
  hidden = new nn.Linear(32 * 7 * 7, 64);
  output = new nn.Linear(64, CLASSES.length);

  /** The logits of each image. */
  override forward(images: Tensor): Tensor {
    const pixels = images.cast("float32").sub(MEAN).div(DEVIATION);
    // Pooling before ReLU gives the same as after it, with a quarter of the work.
    const edges = this.conv1.forward(pixels).maxPool2d(2).relu();
    const shapes = this.conv2.forward(edges).maxPool2d(2).relu();
    return this.output.forward(this.hidden.forward(shapes.flatten(1)).relu());
  }
}

export interface Progress {
  /** Both count from 1. */
  epoch: number;
  step: number;
  steps: number;
  loss: number;
}

/** Takes one step each time it is asked, so that a page can draw between steps. */
export function* train(model: FashionNet, examples: Examples, epochs = RECIPE.epochs): Generator<Progress> {
  const { batchSize, lr, weightDecay, warmUpShare } = RECIPE;
  const batches = optim.batches(examples, batchSize);
  const steps = epochs * batches.length;
  const warmUp = Math.ceil(warmUpShare * steps);
  const optimizer = new optim.AdamW(model, { lr, weightDecay });
  const schedule = new optim.SequentialLR(
    optimizer,
    [
      new optim.LinearLR(optimizer, { startFactor: 0.05, totalIters: warmUp }),
      new optim.CosineAnnealingLR(optimizer, Math.max(steps - warmUp, 1)),
    ],
    [warmUp],
  );
  for (let epoch = 1, step = 1; epoch <= epochs; epoch++) {
    for (const { images, labels } of batches) {
      const loss = optimizer.minimize(() => model.forward(images).crossEntropy(labels));
      schedule.step();
      yield { epoch, step: step++, steps, loss };
    }
  }
}

/** The share of the examples that the model gets right. */
export function accuracy(model: FashionNet, examples: Examples): number {
  let right = 0;
  for (const { images, labels } of optim.batches(examples, 100, { shuffle: false })) {
    right += scope(() => model.forward(images).argmax(1).eq(labels).sum().item());
  }
  return right / examples.labels.size;
}
