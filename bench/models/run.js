// Times whole models beside onnxruntime-web and wllama. It uses dist/ as it is, so build first.
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { main, SetupError } from "../../scripts/lib/run.js";
import { peerVersions } from "../lib/peers.js";
import { modelsTable, threadsTable } from "./catalogue.js";
import { openChromium, openNode } from "./hosts.js";
import { generationTable, ggufTable } from "./language.js";

const USAGE = `usage: npm run bench:models -- [TABLE...] [options]
  models          the catalogue's ONNX files: a run, the first result and peak memory
  generation      tokens a second through transformers.js
  threads         two threads against one, on the large models
  gguf            GGUF files beside wllama, in Chromium; only when it is named
  --only REGEX    rows whose names match
  --budget MS     about how long to time each library on a model (default 600)
  --threads N     for every library (default 1)
  --bytes         sessions are made from bytes that the program holds, not from a path or URL
  --chromium      in a page, where memory is not measured
  --no-peers      ours alone
  --markdown      prints the tables for docs/performance.md`;

const TABLES = { models: modelsTable, generation: generationTable, threads: threadsTable, gguf: ggufTable };

const flag = { type: "boolean" };
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: "string", default: "" },
    budget: { type: "string", default: "600" },
    threads: { type: "string", default: "1" },
    bytes: flag,
    chromium: flag,
    "no-peers": flag,
    markdown: flag,
    help: flag,
  },
});

await main(async () => {
  if (flags.help) return console.log(USAGE);
  const names = positionals.length > 0 ? positionals : ["models", "generation", "threads"];
  const [threads, budgetMs, only] = [Number(flags.threads), Number(flags.budget), new RegExp(flags.only)];
  if (!names.every((name) => Object.hasOwn(TABLES, name)) || !(threads >= 1) || !(budgetMs > 0))
    throw new SetupError(USAGE);
  const settings = {
    threads,
    budgetMs,
    isWanted: (name) => only.test(name),
    isFromBytes: flags.bytes,
    isMarkdown: flags.markdown,
    peers: !flags["no-peers"],
  };

  const versions = ["onnxruntime-web", "@wllama/wllama"].map((name) => `${name} ${peerVersions[name]}`);
  console.log([cpus()[0]?.model, ...versions].join("; "));
  for (const name of names) {
    const host = await (flags.chromium || name === "gguf" ? openChromium() : openNode());
    try {
      console.log(`\n${host.engine}${name === "threads" ? "" : `, ${threads} thread${threads > 1 ? "s" : ""}`}\n`);
      await TABLES[name](host, settings);
    } finally {
      await host.close();
    }
  }
});
