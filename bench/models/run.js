// Times the examples' models beside onnxruntime-web and wllama. It uses dist/ as it is, so build first.
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { main, SetupError } from "../../scripts/lib/run.js";
import { peerVersions } from "../lib/peers.js";
import { CASES } from "./cases.js";
import { HOSTS } from "./hosts.js";

const USAGE = `usage: node --import tsx bench/models/run.js [options]
  --threads N     for every library (default 1)
  --only REGEX    of: ${Object.keys(CASES).join(", ")}
  --hosts LIST    node,chromium (default both; wllama runs only in Chromium)
  --peers LIST    ort,wllama (default both), or none
  --budget MS     about how long to time each set-up (default 3000)`;

const { values: flags } = parseArgs({
  options: {
    threads: { type: "string", default: "1" },
    only: { type: "string", default: "" },
    hosts: { type: "string", default: "node,chromium" },
    peers: { type: "string", default: "ort,wllama" },
    budget: { type: "string", default: "3000" },
    help: { type: "boolean" },
  },
});
const [threads, budgetMs] = [Number(flags.threads), Number(flags.budget)];
const PEERS = ["ort", "wllama"];

const row = (...cells) =>
  console.log(`| ${cells.map((cell, i) => (i > 0 ? cell.padStart(9) : cell.padEnd(34))).join(" | ")} |`);

/** A peer that fails or gives another answer is reported, and fails the run. */
async function resultsOf(host, { job, setups, agrees }, libraries) {
  const results = [];
  for (const setup of setups.filter(({ library }) => libraries.includes(library))) {
    try {
      const result = await host.run({ ...job, ...setup, threads, budgetMs });
      if (results.length > 0 && !agrees(results[0].answer, result.answer)) throw new Error("its answer is not ours");
      results.push({ ...result, library: setup.library });
    } catch (error) {
      if (setup.library === "smolder") throw error;
      console.error(`${setup.library} failed on ${setup.path}: ${error.message}`);
      process.exitCode = 1;
    }
  }
  return results;
}

function report(name, figures, results) {
  for (const [unit, figureOf] of Object.entries(figures)) {
    const best = (values) =>
      values.length === 0 ? undefined : unit === "ms" ? Math.min(...values) : Math.max(...values);
    const [ours, ...peers] = ["smolder", ...PEERS].map((library) =>
      best(results.filter((result) => result.library === library).map(figureOf)),
    );
    const rival = best(peers.filter(Boolean));
    const ratio = rival && `${(unit === "ms" ? rival / ours : ours / rival).toFixed(2)}x`;
    row(`${name}, ${unit}`, ...[ours, ...peers].map((value) => value?.toFixed(1) ?? ""), ratio ?? "");
  }
}

await main(async () => {
  if (flags.help) return console.log(USAGE);
  const names = Object.keys(CASES).filter((name) => new RegExp(flags.only).test(name));
  const [hosts, peers] = [flags.hosts.split(","), flags.peers.split(",")];
  const isKnown = hosts.every((name) => name in HOSTS) && peers.every((name) => [...PEERS, "none"].includes(name));
  if (!isKnown || names.length === 0 || !(threads >= 1) || !(budgetMs > 0)) throw new SetupError(USAGE);
  const cases = new Map();
  for (const name of names) cases.set(name, await CASES[name]());

  console.log(
    `${cpus()[0]?.model}; ort is onnxruntime-web ${peerVersions["onnxruntime-web"]}, wllama ${peerVersions["@wllama/wllama"]}`,
  );
  for (const hostName of hosts) {
    const host = await HOSTS[hostName]();
    const libraries = ["smolder", ...peers.filter((peer) => peer !== "wllama" || hostName === "chromium")];
    try {
      console.log(`\n${host.engine}, ${threads} thread${threads > 1 ? "s" : ""}\n`);
      row("", "smolder", ...PEERS, "to best");
      row("-".repeat(34), ...Array(4).fill("--------:"));
      for (const [name, timed] of cases) report(name, timed.figures, await resultsOf(host, timed, libraries));
    } finally {
      await host.close();
    }
  }
});
