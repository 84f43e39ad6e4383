// ResNet-18 and ResNet-34, from timm's files.
import { scope, type Tensor, tensor } from "smolder-tensor";
import { loadSafetensors } from "smolder-tensor/io";
import { type LoadSettings, type ModelFiles, readJson } from "./files.js";
import { type Projection, project, Weights } from "./weights.js";

export const RESNET_REPO = "timm/resnet18.a1_in1k";
/** timm's files do not name ImageNet's classes. This model's config.json does, in the same order. */
export const LABELS_REPO = "microsoft/resnet-50";

export async function loadLabels(files: ModelFiles): Promise<string[]> {
  return Object.values((await readJson<{ id2label: Record<number, string> }>(files, "config.json")).id2label);
}

interface Preprocessing {
  input_size: number[];
  crop_pct: number;
  mean: number[];
  std: number[];
}

interface Convolution {
  weight: Tensor;
  options: { bias: Tensor; stride: number; padding: number };
}

interface Block {
  first: Convolution;
  second: Convolution;
  shortcut?: Convolution;
}

const BATCH_NORM_EPS = 1e-5;

/** A batch norm with fixed statistics is a scale and a shift for each channel, which the convolution absorbs. */
function folded(weights: Weights, convolution: string, norm: string, stride: number): Convolution {
  const scale = weights.derive([`${norm}.weight`, `${norm}.running_var`], (gain, variance) =>
    gain.div(variance.add(BATCH_NORM_EPS).sqrt()),
  );
  const weight = weights.derive([`${convolution}.weight`], (kernel) => kernel.mul(scale.reshape([-1, 1, 1, 1])));
  const bias = weights.derive([`${norm}.bias`, `${norm}.running_mean`], (shift, mean) => shift.sub(mean.mul(scale)));
  return { weight, options: { bias, stride, padding: weight.shape[3] >> 1 } };
}

function blocksOf(weights: Weights): Block[] {
  if (weights.has("layer1.0.conv3.weight"))
    throw new Error("this example has no bottleneck blocks; use ResNet-18 or 34");
  const blocks: Block[] = [];
  for (const stage of [1, 2, 3, 4]) {
    for (let index = 0; weights.has(`layer${stage}.${index}.conv1.weight`); index++) {
      const name = `layer${stage}.${index}`;
      const shrinks = stage > 1 && index === 0;
      blocks.push({
        first: folded(weights, `${name}.conv1`, `${name}.bn1`, shrinks ? 2 : 1),
        second: folded(weights, `${name}.conv2`, `${name}.bn2`, 1),
        shortcut: shrinks ? folded(weights, `${name}.downsample.0`, `${name}.downsample.1`, 2) : undefined,
      });
    }
  }
  return blocks;
}

const convolve = (x: Tensor, { weight, options }: Convolution): Tensor => x.conv2d(weight, options);

export class ResNet {
  /** Scale a photo's shorter side to `resizeTo`, then cut a square of `cropTo` from its middle. */
  readonly resizeTo: number;
  readonly cropTo: number;
  private readonly parameters: { stem: Convolution; blocks: Block[]; head: Projection };

  private constructor(
    private readonly preprocessing: Preprocessing,
    private readonly weights: Weights,
  ) {
    this.cropTo = preprocessing.input_size[1];
    this.resizeTo = Math.floor(this.cropTo / preprocessing.crop_pct);
    this.parameters = weights.build(() => ({
      stem: folded(weights, "conv1", "bn1", 2),
      blocks: blocksOf(weights),
      head: weights.projection(["fc"]),
    }));
  }

  static async load(files: ModelFiles, settings: LoadSettings = {}): Promise<ResNet> {
    const { pretrained_cfg } = await readJson<{ pretrained_cfg?: Preprocessing }>(files, "config.json");
    if (!pretrained_cfg) throw new Error("config.json has no pretrained_cfg; is this one of timm's models?");
    const { tensors } = await loadSafetensors(await files("model.safetensors"), settings);
    return new ResNet(pretrained_cfg, new Weights(tensors));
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
      for (const { first, second, shortcut } of blocks) {
        const input = x;
        x = scope(() =>
          convolve(convolve(input, first).relu(), second)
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
