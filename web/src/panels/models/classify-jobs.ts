import { fromImage, init, scope } from "smolder-tensor";
import { loadLabels, ResNet } from "../../../../examples/models/resnet.js";
import type { Blobs } from "../../lib/downloads.js";
import { filesOf } from "./blob-files.js";

await init();

let model: ResNet;
let labels: string[];

export async function load(blobs: Blobs): Promise<void> {
  labels = await loadLabels(filesOf({ "config.json": blobs["labels.json"] }));
  model = await ResNet.load(filesOf(blobs));
}

export const sizes = () => ({ resizeTo: model.resizeTo, cropTo: model.cropTo });

export function classify(pixels: ImageData) {
  const start = performance.now();
  const classes = scope(() => model.classify(fromImage(pixels)));
  const guesses = classes.map(({ index, probability }) => ({ text: labels[index], score: probability }));
  return { guesses, ms: performance.now() - start };
}
