// Fine-tunes the last layers of a classifier that was exported to ONNX, on Fashion-MNIST.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { init, scope, type Tensor } from "smolder-tensor";
import { saveSafetensors } from "smolder-tensor/io";
import { loadOnnx } from "smolder-tensor/onnx";
import * as optim from "smolder-tensor/optim";
import { main, parseCount } from "../command.js";
import { loadExamples } from "../fashion-mnist/data.js";

const USAGE =
  "usage: npx tsx examples/fine-tune/train.ts MODEL.onnx DATA_FOLDER [--steps 100] [--train REGEX] [--out FILE]";

/** reference.py has the same. */
const [BATCH_SIZE, LR, MOMENTUM, TEST_COUNT] = [32, 0.01, 0.9, 500];
/** The last block and the head of a ResNet-18. The statistics of its batch norms are not matched, and stay. */
const LAST_LAYERS = String.raw`(layer4\.1\..*|fc)\.(weight|bias)$`;

await main(async () => {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      steps: { type: "string", default: "100" },
      train: { type: "string", default: LAST_LAYERS },
      out: { type: "string" },
      help: { type: "boolean" },
    },
  });
  if (flags.help) return console.log(USAGE);
  if (positionals.length !== 2) throw new Error(USAGE);
  const [modelPath, dataFolder] = positionals;
  const steps = parseCount("steps", flags.steps);

  await init();
  const model = await loadOnnx(modelPath, { trainable: true });
  model.freeze().unfreeze(new RegExp(flags.train));
  const logitsOf = (images: Tensor) => model.forward({ [model.inputs[0].name]: images })[model.outputs[0].name];

  const files = async (name: string) => new Response(await readFile(join(dataFolder, name)));
  const optimizer = new optim.SGD(model, { lr: LR, momentum: MOMENTUM });
  let step = 0;
  for (const { images, labels } of optim.batches(await loadExamples(files, "train"), BATCH_SIZE, { shuffle: false })) {
    const loss = optimizer.minimize(() => logitsOf(images).crossEntropy(labels));
    console.log(`step ${++step}: loss ${loss.toFixed(6)}`);
    if (step === steps) break;
  }

  const [test] = optim.batches(await loadExamples(files, "t10k"), TEST_COUNT, { shuffle: false });
  const accuracy = scope(() => logitsOf(test.images).argmax(1).eq(test.labels).mean().item());
  console.log(`${(100 * accuracy).toFixed(1)}% test accuracy`);
  if (flags.out) await writeFile(flags.out, saveSafetensors(model.parameters()));
});
