import {
  fromImage,
  init,
  linspace,
  manualSeed,
  ones,
  randn,
  scope,
  type Tensor,
  tensor,
  where,
  zeros,
} from "smolder-tensor";
import { measure } from "../../../../bench/lib/measure.js";
import { imageOf } from "../../lib/heat.js";
import { type Filter, kernelOf } from "./filters.js";

await init({ threads: 1 });

export interface Settings {
  op: "max" | "average" | "convolution";
  filter: Filter;
  kernel: number;
  stride: number;
  padding: number;
  dilation: number;
}

/** Short, so that the picture follows a slider. */
const BUDGET_MS = 5;

const MARK = [1, 0.1, 0.6];

manualSeed(3);
const time = linspace(0, 11, 48);
const signal = time
  .sin()
  .add(time.mul(2.7).sin().mul(0.45))
  .add(randn([48], { std: 0.22 }))
  .reshape([1, 1, -1]);

function slideAlong(x: Tensor, { op, filter, kernel, ...window }: Settings): { values: Tensor; indices?: Tensor } {
  if (op === "max") return x.maxPool1dWithIndices(kernel, window);
  if (op === "average") return { values: x.avgPool1d(kernel, { stride: window.stride, padding: window.padding }) };
  return { values: x.conv1d(kernelOf(filter, kernel, 1).reshape([1, 1, -1]), window) };
}

export function onSignal(settings: Settings) {
  return scope(() => {
    const { values, indices } = slideAlong(signal, settings);
    const list = (x: Tensor) => x.flatten().toArray<number[]>();
    return { input: list(signal), output: list(values), chosen: indices ? list(indices) : [] };
  });
}

/** Of `[3, height, width]`. Max pooling takes each window's brightest pixel, so one index serves all three colours. */
function slideOver(x: Tensor, { op, filter, kernel, ...window }: Settings): { values: Tensor; indices?: Tensor } {
  if (op === "average") return { values: x.avgPool2d(kernel, { stride: window.stride, padding: window.padding }) };
  if (op === "convolution") {
    const values = x.conv2d(kernelOf(filter, kernel, 2).expand([3, 1, -1, -1]), { ...window, groups: 3 });
    return { values: filter === "edges" ? values.abs().mul(3) : values };
  }
  const { indices } = x.mean(0, { keepDim: true }).maxPool2dWithIndices(kernel, window);
  const values = x.flatten(1).indexSelect(1, indices.flatten());
  return { values: values.reshape([3, ...indices.shape.slice(1)]), indices: indices.flatten() };
}

export async function onPicture(picture: ImageData, settings: Settings, isMarked: boolean) {
  const pixels = scope(() => fromImage(picture).div(255));
  const slide = () => slideOver(pixels.permute([2, 0, 1]), settings);
  // A scope computes only what it returns.
  const ms = await measure(() => scope(() => slide().values).dispose(), BUDGET_MS);
  return scope(() => {
    const { values, indices } = slide();
    const { width, height } = picture;
    const hits = isMarked && indices && zeros([height * width]).scatter(0, indices, ones(indices.shape));
    const input = hits ? where(hits.gt(0).reshape([height, width, 1]), tensor(MARK), pixels) : pixels;
    return { input: imageOf(input), output: imageOf(values.permute([1, 2, 0])), ms };
  });
}
