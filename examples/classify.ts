// Says what a photo shows.
import { parseArgs } from "node:util";
import { init } from "smolder-tensor";
import { main, parseCount, readLines } from "./command.js";
import { modelFiles } from "./hub.js";
import { LABELS_REPO, loadLabels, RESNET_REPO, ResNet } from "./models/resnet.js";
import { readPhoto } from "./photo.js";

const USAGE = "usage: npx tsx examples/classify.ts PHOTO... [--top 5] [--model NAME|FOLDER] [--labels FILE]";

const IMAGENET_CLASSES = 1000;

async function imageNetLabels({ classCount }: ResNet): Promise<string[]> {
  try {
    if (classCount !== IMAGENET_CLASSES) throw new Error(`the model has ${classCount}, so they are not ImageNet's`);
    return await loadLabels(modelFiles(LABELS_REPO));
  } catch (error) {
    console.error(`cannot name the classes: ${(error as Error).message}\nGive a file of their names with --labels.`);
    return [];
  }
}

await main(async () => {
  const { values: flags, positionals: paths } = parseArgs({
    allowPositionals: true,
    options: {
      top: { type: "string", default: "5" },
      model: { type: "string", default: RESNET_REPO },
      labels: { type: "string" },
      help: { type: "boolean" },
    },
  });
  if (flags.help) return console.log(USAGE);
  if (paths.length === 0) throw new Error(USAGE);
  const top = parseCount("top", flags.top);

  await init();
  const model = await ResNet.load(modelFiles(flags.model));
  const labels = flags.labels ? await readLines(flags.labels) : (model.labels ?? (await imageNetLabels(model)));
  for (const path of paths) {
    const classes = model.classify(await readPhoto(path, model), top);
    console.log(path);
    for (const { index, probability } of classes) {
      console.log(`${(100 * probability).toFixed(1).padStart(6)}%  ${labels[index] || `class ${index}`}`);
    }
  }
});
