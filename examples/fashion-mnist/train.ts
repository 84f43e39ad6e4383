// Trains a small CNN on Fashion-MNIST, then saves it, loads it again and quantizes it to int8.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { SingleBar } from "cli-progress";
import { init, manualSeed } from "smolder-tensor";
import { loadSafetensors, saveSafetensors } from "smolder-tensor/io";
import { main, parseCount } from "../command.js";
import { cached } from "../hub.js";
import { DATA_URL, type DataFiles, loadExamples } from "./data.js";
import { accuracy, type Examples, FashionNet, RECIPE, train } from "./model.js";

const USAGE =
  "usage: npx tsx examples/fashion-mnist/train.ts [--data FOLDER|URL] [--epochs 3] [--seed 1] [--threads N] [--out FILE]";

const dataFiles =
  (source: string): DataFiles =>
  async (name) => {
    const isRemote = /^https?:/.test(source);
    try {
      const path = isRemote ? await cached(`${source}/${name}`, "fashion-mnist", name) : join(source, name);
      return new Response(await readFile(path));
    } catch (error) {
      throw new Error(`${(error as Error).message}\nName a folder that holds ${name} with --data.`);
    }
  };

function trainWithBar(model: FashionNet, examples: Examples, epochs: number): void {
  const bar = new SingleBar({
    format: `epoch {epoch}/${epochs} {bar} {percentage}%  loss {loss}  {eta_formatted} left`,
    noTTYOutput: true,
    notTTYSchedule: 10_000,
    barsize: 30,
    etaBuffer: 200,
  });
  let smoothed = 0;
  for (const { epoch, step, steps, loss } of train(model, examples, epochs)) {
    smoothed += (loss - smoothed) / Math.min(step, 100);
    const shown = { epoch, loss: smoothed.toFixed(3) };
    if (step === 1) bar.start(steps, step, shown);
    bar.update(step, shown);
    // Training never returns to the event loop, where the bar's own timer runs.
    if (step % (process.stderr.isTTY ? 10 : Math.ceil(steps / 10)) === 0) bar.render();
  }
  bar.stop();
}

await main(async () => {
  const { values: flags } = parseArgs({
    options: {
      data: { type: "string", default: DATA_URL },
      epochs: { type: "string", default: String(RECIPE.epochs) },
      seed: { type: "string", default: "1" },
      threads: { type: "string" },
      out: { type: "string", default: join("build", "fashion-mnist.safetensors") },
      help: { type: "boolean" },
    },
  });
  if (flags.help) return console.log(USAGE);
  const epochs = parseCount("epochs", flags.epochs);
  await mkdir(dirname(flags.out), { recursive: true });
  await init({ threads: flags.threads ? parseCount("threads", flags.threads) : undefined });
  manualSeed(parseCount("seed", flags.seed));

  const trainSet = await loadExamples(dataFiles(flags.data), "train");
  const testSet = await loadExamples(dataFiles(flags.data), "t10k");
  const report = (label: string, model: FashionNet) => {
    const kilobytes = Math.round(saveSafetensors(model.stateDict()).length / 1000);
    console.log(
      `${label.padEnd(8)} ${(100 * accuracy(model.eval(), testSet)).toFixed(2)}% test accuracy, ${kilobytes} KB`,
    );
  };

  const model = new FashionNet();
  const start = performance.now();
  trainWithBar(model, trainSet, epochs);
  await writeFile(flags.out, saveSafetensors(model.stateDict()));
  console.log(`Trained in ${((performance.now() - start) / 1000).toFixed(1)} s, and saved as ${flags.out}`);
  report("trained", model);

  const reloaded = new FashionNet();
  reloaded.loadStateDict((await loadSafetensors(flags.out)).tensors);
  report("reloaded", reloaded);
  report("int8", reloaded.quantize());
});
