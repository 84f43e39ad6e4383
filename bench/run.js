// Times smolder-tensor beside its peers, row by row, and checks every answer.
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { main, run } from "../scripts/lib/run.js";
import { cellsOf, failuresOf, LEGEND, startTable, summaryOf } from "./lib/report.js";
import { workloads } from "./lib/workloads.js";

const USAGE = `npm run bench -- [options]
  --only REGEX   rows whose name or group matches
  --peers LIST   of ort,tfjs,jaxjs,numpyts, and in Chromium litert (default: all), or none
  --threads N    for every library (default: 1)
  --seed N       draws the shapes of the odd_ rows (default: a new one)
  --budget MS    for each timing (default: 150)
  --rounds N     times each row this often, and keeps the least (default: 1)
  --chromium     runs in Chromium instead of this Node
  --markdown     prints the table as Markdown
  --no-build     times dist/ as it is`;

const text = (value) => ({ type: "string", default: String(value) });
const flag = { type: "boolean" };
const { values: flags } = parseArgs({
  options: {
    only: text(""),
    peers: { type: "string" },
    threads: text(1),
    seed: text(Math.floor(Math.random() * 1e4)),
    budget: text(150),
    rounds: text(1),
    chromium: flag,
    markdown: flag,
    "no-build": flag,
    help: flag,
  },
});
const threads = Number(flags.threads);
const peers = flags.peers ?? `ort,tfjs,jaxjs,numpyts${flags.chromium ? ",litert" : ""}`;
const libraries = ["smolder", ...peers.split(",").filter((name) => name !== "none")];
const COLD_STARTS = 3;

/** jax-js sends every op to its workers, so small ones are quicker without them. It is tried both ways. */
const jobs = libraries.flatMap((peer) =>
  (peer === "jaxjs" && threads > 1 ? [threads, 1] : [threads]).map((count) => ({
    peer,
    threads: count,
    budgetMs: Number(flags.budget),
  })),
);

const running = new Map();
const facts = {};

/** A contestant that dies fails this row alone. */
async function attemptsOf(host, job, workload, isCold) {
  const contestant = (!isCold && running.get(job)) || (await host.start(job));
  if (!isCold) running.set(job, contestant);
  try {
    const result = await contestant.time(workload);
    facts[job.peer] ??= result.facts;
    return result.attempts;
  } catch (error) {
    if (!isCold) running.delete(job);
    return [{ error: `it ended: ${error.message}` }];
  } finally {
    if (running.get(job) !== contestant) await contestant.stop();
  }
}

async function timeRow(host, workload) {
  const isCold = workload.timing === "firstCall" || workload.timing === "startup";
  const attempts = Object.fromEntries(libraries.map((peer) => [peer, []]));
  for (let round = 0; round < Number(flags.rounds) * (isCold ? COLD_STARTS : 1); round++) {
    for (const job of jobs) attempts[job.peer].push(...(await attemptsOf(host, job, workload, isCold)));
  }
  return { workload, attempts };
}

await main(async () => {
  if (flags.help) return console.log(USAGE);
  if (!flags["no-build"]) run(process.execPath, ["scripts/build.js"]);
  const { peerVersions } = await import("./lib/peers.js");
  const host = await (await import(flags.chromium ? "./lib/chromium-host.js" : "./lib/node-host.js")).openHost();
  console.log(`${host.engine}, ${cpus()[0].model.trim()}, --threads ${threads} --seed ${flags.seed}. ${LEGEND}\n`);
  const print = startTable(["row", "ratio", ...libraries], [36, 13, 14, 24, 14], flags.markdown);
  const only = new RegExp(flags.only);
  const rows = [];
  for (const workload of workloads(Number(flags.seed)).filter(
    ({ name, group }) => only.test(name) || only.test(group),
  )) {
    rows.push(await timeRow(host, workload));
    print(cellsOf(rows.at(-1)));
  }
  for (const contestant of running.values()) await contestant.stop();
  await host.close();

  console.log(`\n${summaryOf(rows)}\n`);
  const notes = [
    `Relaxed SIMD: ${facts.smolder?.relaxedSimd ? "yes" : "no"}`,
    `Threads: ${Object.entries(facts)
      .map(([peer, { threads }]) => `${peer} ${threads}`)
      .join(", ")}`,
    `Versions: ${Object.entries(peerVersions)
      .map((pair) => pair.join(" "))
      .join(", ")}`,
    ...new Set(rows.flatMap(failuresOf)),
  ];
  for (const note of notes) console.log(`- ${note}`);
  if (rows.some(({ attempts }) => attempts.smolder.some(({ error }) => error))) process.exitCode = 1;
});
