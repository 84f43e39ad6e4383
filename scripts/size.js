// Prints what a page downloads for each entry, gzipped, and fails if a total is over its budget.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { filesIn } from "./lib/files.js";
import { main, root, SetupError } from "./lib/run.js";

const CORE_BUDGET_BYTES = 275_000;
/** With `onnx` and `ort`. */
const ONNX_BUDGET_BYTES = 420_000;

/** Only a page that sets `env.wasm.proxy` loads it. */
const PROXY_SCRIPT = /ort-worker-.*\.js$/;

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
  /** Of the scripts that hold wasm, a page loads one. @param {string[]} entries */
  const addedBy = async (...entries) => {
    const scripts = new Set((await Promise.all(entries.map(scriptsOf))).flat());
    const added = [...scripts].filter((path) => !core.includes(path) && !PROXY_SCRIPT.test(path));
    const embedded = added.filter((path) => /-wasm-/.test(path));
    return sizeOf(added.filter((path) => !embedded.includes(path))) + Math.max(0, ...embedded.map(gzipped));
  };
  const onnxEntries = ["onnx", "ort"];
  for (const entry of ["nn", "optim", "io", ...onnxEntries])
    report(`smolder-tensor/${entry} adds`, await addedBy(entry));
  report("env.wasm.proxy adds", Math.max(...filesIn("dist", PROXY_SCRIPT).map(gzipped)));
  const total = sizeOf(core) + Math.max(...wasmFiles.map(gzipped));
  const withOnnx = total + (await addedBy(...onnxEntries));
  report("The core, with its largest wasm file", total);
  report(`The core, with ${onnxEntries.join(" and ")}`, withOnnx);
  if (total > CORE_BUDGET_BYTES) throw new SetupError(`the core is over its budget of ${CORE_BUDGET_BYTES / 1000} KB`);
  if (withOnnx > ONNX_BUDGET_BYTES)
    throw new SetupError(`with ONNX it is over its budget of ${ONNX_BUDGET_BYTES / 1000} KB`);
});
