// ResNet, Wide ResNet and ResNeXt, from timm's files.
import { scope, type Tensor, tensor } from "smolder-tensor";
import type { Config } from "./config.js";
import { type LoadSettings, loadTensors, type ModelFiles, readConfig, readJson } from "./files.js";
import { type Projection, project, Weights } from "./weights.js";

export const RESNET_REPO = "timm/resnet18.a1_in1k";
/** timm's files do not name ImageNet's classes. This model's config.json does, in the same order. */
export const LABELS_REPO = "microsoft/resnet-50";

export async function loadLabels(files: ModelFiles): Promise<string[]> {
  return Object.values((await readJson<{ id2label: Record<number, string> }>(files, "config.json")).id2label);
}

/** Those with a plain stem and plain blocks. Others, such as resnetblur18, may have the very same weights' names. */
const ARCHITECTURES = /^(resnet\d+|wide_resnet\d+_2|resnext\d+_\d+x\d+d)$/;

interface Preprocessing {
  side: number;
  /** The share of a photo's shorter side that is kept. */
  cropShare: number;
  interpolation: "bicubic" | "bilinear";
  mean: number[];
  std: number[];
}

function preprocessingOf(hub: Config): Preprocessing {
  if (!ARCHITECTURES.test(String(hub.get("architecture"))))
    hub.refuse(
      hub.get("model_type") ? "model_type" : "architecture",
      "runs only timm's plain resnet, wide_resnet and resnext",
    );
  hub.requireNeutral({ global_pool: "avg", model_args: undefined });
  const config = hub.section("pretrained_cfg");
  config.requireNeutral({ crop_mode: "center" });
  const triple = (name: string) => {
    const values = config.get(name);
    const isTriple = Array.isArray(values) && values.length === 3 && values.every(Number.isFinite);
    return isTriple ? (values as number[]) : config.refuse(name, "needs three numbers");
  };
  const [channels, side, width] = triple("input_size");
  if (channels !== 3 || side !== width) config.refuse("input_size", "takes only square RGB images");
  const interpolation = config.choice("interpolation", ["bicubic", "bilinear"] as const, "bicubic");
  return { side, cropShare: config.number("crop_pct", 0.875), interpolation, mean: triple("mean"), std: triple("std") };
}

interface Convolution {
  weight: Tensor;
  options: { bias: Tensor; stride: number; padding: number };
}

interface Block {
  /** Two convolutions, or a bottleneck's three. */
  path: Convolution[];
  shortcut?: Convolution;
}

const BATCH_NORM_EPS = 1e-5;

/** A batch norm with fixed statistics is a scale and a shift for each channel, which the convolution absorbs. */
function folded(weights: Weights, convolution: string, norm: string, stride: number): Convolution {
  const scale = weights.derive([`${norm}.weight`, `${norm}.running_var`], (gain, variance) =>
    gain.div(variance.cast("float32").add(BATCH_NORM_EPS).sqrt()),
  );
  const weight = weights.derive([`${convolution}.weight`], (kernel) => kernel.mul(scale.reshape([-1, 1, 1, 1])));
  const bias = weights.derive([`${norm}.bias`, `${norm}.running_mean`], (shift, mean) => shift.sub(mean.mul(scale)));
  return { weight, options: { bias, stride, padding: weight.shape[3] >> 1 } };
}

function blocksOf(weights: Weights): Block[] {
  const isBottleneck = weights.has("layer1.0.conv3.weight");
  const blocks: Block[] = [];
  for (const stage of [1, 2, 3, 4]) {
    for (let index = 0; weights.has(`layer${stage}.${index}.conv1.weight`); index++) {
      const name = `layer${stage}.${index}`;
      const stride = stage > 1 && index === 0 ? 2 : 1;
      const strides = isBottleneck ? [1, stride, 1] : [stride, 1];
      const hasShortcut = stride > 1 || weights.has(`${name}.downsample.0.weight`);
      blocks.push({
        path: strides.map((step, i) => folded(weights, `${name}.conv${i + 1}`, `${name}.bn${i + 1}`, step)),
        shortcut: hasShortcut ? folded(weights, `${name}.downsample.0`, `${name}.downsample.1`, stride) : undefined,
      });
    }
  }
  return blocks;
}

const convolve = (x: Tensor, { weight, options }: Convolution): Tensor =>
  x.conv2d(weight, { ...options, groups: x.shape[1] / weight.shape[1] });

export class ResNet {
  /** Scale a photo's shorter side to `resizeTo`, then cut a square of `cropTo` from its middle. */
  readonly resizeTo: number;
  readonly cropTo: number;
  readonly interpolation: Preprocessing["interpolation"];
  readonly classCount: number;
  private readonly parameters: { stem: Convolution; blocks: Block[]; head: Projection };

  private constructor(
    private readonly preprocessing: Preprocessing,
    private readonly weights: Weights,
    /** The names of its classes, if it has its own. */
    readonly labels?: string[],
  ) {
    this.cropTo = preprocessing.side;
    this.interpolation = preprocessing.interpolation;
    this.resizeTo = Math.floor(this.cropTo / preprocessing.cropShare);
    this.parameters = weights.build(/num_batches_tracked$/, () => ({
      stem: folded(weights, "conv1", "bn1", 2),
      blocks: blocksOf(weights),
      head: weights.projection(["fc"]),
    }));
    this.classCount = this.parameters.head.widths[0];
  }

  static async load(files: ModelFiles, settings: LoadSettings = {}): Promise<ResNet> {
    const hub = await readConfig(files);
    const preprocessing = preprocessingOf(hub);
    const labels = hub.get("label_names");
    const weights = new Weights(await loadTensors(files, settings));
    return new ResNet(preprocessing, weights, labels ? Object.values(labels) : undefined);
  }

  /** From `uint8` RGB pixels, `[height, width, 3]`, to the model's input, `[1, 3, height, width]`. */
  prepare(pixels: Tensor): Tensor {
    const { mean, std } = this.preprocessing;
    return scope(() => pixels.div(255).sub(tensor(mean)).div(tensor(std)).permute([2, 0, 1]).unsqueeze(0));
  }

  /** The logits, `[batch, classes]`. */
  forward(images: Tensor): Tensor {
    const { stem, blocks, head } = this.parameters;
    return scope(() => {
      // The two commute, and pooling first leaves a quarter of the values for relu.
      let x = scope(() => convolve(images, stem).maxPool2d(3, { stride: 2, padding: 1 }).relu());
      for (const {
        path: [first, ...rest],
        shortcut,
      } of blocks) {
        const input = x;
        x = scope(() =>
          rest
            .reduce((y, next) => convolve(y.relu(), next), convolve(input, first))
            .add(shortcut ? convolve(input, shortcut) : input)
            .relu(),
        );
        input.dispose();
      }
      return project(x.mean([2, 3]), head)[0];
    });
  }

  /** The likeliest classes of a photo that is already scaled and cut. */
  classify(pixels: Tensor, count = 5): { index: number; probability: number }[] {
    return scope(() => {
      const logits = this.forward(this.prepare(pixels)).slice(0);
      const { values, indices } = logits.softmax().topk(Math.min(count, logits.size));
      const probabilities = values.toArray<number[]>();
      return indices.toArray<number[]>().map((index, rank) => ({ index, probability: probabilities[rank] }));
    });
  }

  dispose(): void {
    this.weights.dispose();
  }
}
