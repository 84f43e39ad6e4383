// The tables of the catalogue's models. An answer counts if it is as near native ONNX Runtime's as the tests demand.
import { createReadStream, existsSync } from "node:fs";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { init, tensor } from "smolder-tensor";
import { loadSafetensors } from "smolder-tensor/io";
import { faultsOf } from "../../tests/catalogue/compare.js";
import { modelFolder } from "../../tests/catalogue/folder.js";
import { CASES, MODELS, splitCase } from "../../tests/catalogue/models.js";
import { CAP, startTable } from "../lib/report.js";
import { cellsOf, checkedTrial, geometricMean, megabytes, ratioOf, ratioText } from "./report.js";

const DATA_FILE = "model.onnx.data";
/** A model that takes this long on one thread counts as large. */
const LARGE_MS = 50;
const FIGURES = [({ ms }) => ms, ({ firstMs }) => firstMs, megabytes];

const labelOf = ({ name, isHeldOut }) => name + (isHeldOut ? " †" : "");

async function trial(host, entry, settings) {
  await init({ threads: 1 });
  const folder = modelFolder(entry.name);
  const casePath = join(folder, CASES[0]);
  const { tensors } = await loadSafetensors(casePath);
  const feeds = Object.entries(splitCase(tensors).feeds).map(([name, feed]) => ({
    name,
    type: feed.dtype,
    dims: [...feed.shape],
    data: feed.data(),
  }));
  const dataFile = existsSync(join(folder, DATA_FILE)) && DATA_FILE;
  // Otherwise the library that goes first would wait for the disk, and the other would not.
  for (const file of ["model.onnx", dataFile].filter(Boolean))
    await finished(createReadStream(join(folder, file)).resume());
  const job = { ...settings, trial: "model", path: `catalogue/${entry.name}`, dataFile, feeds };
  return checkedTrial(host, job, async (outputs) => {
    const forward = () =>
      Object.fromEntries(
        outputs.map(({ name, type, dims, data }) => [name, tensor(data, { dtype: type, shape: dims })]),
      );
    return (await faultsOf({ outputs, forward }, entry, casePath))[0];
  });
}

/** Ours on one thread, by name, so that the table of threads need not time it again. */
const onOneThread = new Map();

export async function modelsTable(host, { isWanted, isMarkdown, peers, ...settings }) {
  const head = ["Model", "Run, ms", "", "First result, ms", "", "Peak, MB", ""];
  const print = startTable(head, [26, 16, 7, 16, 7, 13, 7], isMarkdown);
  const rows = [];
  for (const entry of MODELS.filter(({ name }) => isWanted(name))) {
    const pair = [await trial(host, entry, { ...settings, library: "smolder" })];
    pair.push(peers ? await trial(host, entry, { ...settings, library: "ort" }) : undefined);
    if (settings.threads === 1) onOneThread.set(entry.name, pair[0] && { ms: pair[0].ms });
    print([labelOf(entry), ...FIGURES.flatMap((figureOf) => cellsOf(pair, figureOf))]);
    if (pair.every(Boolean)) rows.push({ ...entry, ratios: FIGURES.map((figureOf) => ratioOf(pair, figureOf)) });
  }
  const summarize = (label, some, summary) =>
    some.length > 0 &&
    print([label, ...FIGURES.flatMap((_, i) => ["", ratioText(summary(some.map(({ ratios }) => ratios[i])))])]);
  const heldOut = rows.filter(({ isHeldOut }) => isHeldOut);
  summarize(`Geometric mean of ${rows.length}`, rows, geometricMean);
  summarize(`Of the ${heldOut.length} held out`, heldOut, geometricMean);
  summarize("Least", rows, (ratios) => Math.min(...ratios));
  console.log(`\nA cell has our figure, then ONNX Runtime Web's. In the means, a ratio is capped at ${CAP}x.`);
  console.log("† No pass or kernel is tuned on it.");
}

export async function threadsTable(host, { isWanted, isMarkdown, ...settings }) {
  const print = startTable(["Large model", "Two threads / one, ms", ""], [26, 22, 7], isMarkdown);
  const ratios = [];
  for (const entry of MODELS.filter(({ name }) => isWanted(name))) {
    const on = (threads) => trial(host, entry, { ...settings, library: "smolder", threads });
    const one = onOneThread.get(entry.name) ?? (await on(1));
    if (!(one?.ms >= LARGE_MS)) continue;
    const pair = [await on(2), one];
    print([labelOf(entry), ...cellsOf(pair, FIGURES[0])]);
    ratios.push(ratioOf(pair, FIGURES[0]));
  }
  print([`Geometric mean of ${ratios.length}`, "", ratioText(geometricMean(ratios))]);
  console.log(`\nA large model takes ${LARGE_MS} ms or more on one thread.`);
}
