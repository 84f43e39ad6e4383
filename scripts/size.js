// Prints what a page downloads for each entry, gzipped, and fails if the core is over its budget.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { filesIn } from "./lib/files.js";
import { main, root, SetupError } from "./lib/run.js";

const BUDGET_BYTES = 250_000;

const gzipped = (/** @type {string} */ path) => gzipSync(readFileSync(join(root, path)), { level: 9 }).length;
const sizeOf = (/** @type {string[]} */ paths) => paths.reduce((sum, path) => sum + gzipped(path), 0);
const report = (/** @type {string} */ name, /** @type {number} */ bytes) =>
  console.log(`${name.padEnd(36)}${(bytes / 1000).toFixed(1).padStart(7)} KB`);

/** The scripts that an entry loads. @param {string} entry */
async function scriptsOf(entry) {
  const { build } = await import("esbuild");
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [`dist/${entry}.js`],
    bundle: true,
    format: "esm",
    write: false,
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}

await main(async () => {
  const core = await scriptsOf("index");
  const wasmFiles = filesIn("dist", /\.wasm$/);
  for (const path of wasmFiles) report(path, gzipped(path));
  report("JavaScript of the core", sizeOf(core));
  for (const entry of ["nn", "optim", "io"])
    report(`smolder-tensor/${entry} adds`, sizeOf((await scriptsOf(entry)).filter((path) => !core.includes(path))));
  const total = sizeOf(core) + Math.max(...wasmFiles.map(gzipped));
  report("The core, with its largest wasm file", total);
  if (total > BUDGET_BYTES) throw new SetupError(`the core is over its budget of ${BUDGET_BYTES / 1000} KB`);
});
