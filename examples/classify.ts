// Says which of ImageNet's thousand classes a photo shows.
import { parseArgs } from "node:util";
import { init } from "smolder-tensor";
import { main, parseCount, readLines } from "./command.js";
import { modelFiles } from "./hub.js";
import { LABELS_REPO, loadLabels, RESNET_REPO, ResNet } from "./models/resnet.js";
import { readPhoto } from "./photo.js";

const USAGE = "usage: npx tsx examples/classify.ts PHOTO... [--top 5] [--model NAME|FOLDER] [--labels FILE]";

function withoutLabels(): string[] {
  console.error(`cannot get the names of the classes from ${LABELS_REPO}; give a file of them with --labels`);
  return [];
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
  const labels = await (flags.labels
    ? readLines(flags.labels)
    : loadLabels(modelFiles(LABELS_REPO)).catch(withoutLabels));
  for (const path of paths) {
    const classes = model.classify(await readPhoto(path, model), top);
    console.log(path);
    for (const { index, probability } of classes) {
      console.log(`${(100 * probability).toFixed(1).padStart(6)}%  ${labels[index] || `class ${index}`}`);
    }
  }
});
