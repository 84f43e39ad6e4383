// Prints what a page downloads for each entry, gzipped, and fails if a total is over its budget.
import { main, SetupError } from "./lib/run.js";
import { addedBy, coreBytes, gzipped, proxyScripts, scriptsOf, sizeOf, wasmFiles } from "./lib/size.js";

/** The aim is 275 KB, but speed comes first: see "Size" in docs/performance.md. */
const CORE_BUDGET_BYTES = 295_000;
/** With `onnx` and `ort`. */
const ONNX_BUDGET_BYTES = 420_000;

const report = (/** @type {string} */ name, /** @type {number} */ bytes) =>
  console.log(`${name.padEnd(36)}${(bytes / 1000).toFixed(1).padStart(7)} KB`);

await main(async () => {
  for (const path of wasmFiles()) report(path, gzipped(path));
  report("JavaScript of the core", sizeOf(await scriptsOf("index")));
  const onnxEntries = ["onnx", "ort"];
  for (const entry of ["nn", "optim", "io", ...onnxEntries])
    report(`smolder-tensor/${entry} adds`, await addedBy(entry));
  report("env.wasm.proxy adds", sizeOf(proxyScripts()));
  const total = await coreBytes();
  const withOnnx = total + (await addedBy(...onnxEntries));
  report("The core, with its largest wasm file", total);
  report(`The core, with ${onnxEntries.join(" and ")}`, withOnnx);
  if (total > CORE_BUDGET_BYTES) throw new SetupError(`the core is over its budget of ${CORE_BUDGET_BYTES / 1000} KB`);
  if (withOnnx > ONNX_BUDGET_BYTES)
    throw new SetupError(`with ONNX it is over its budget of ${ONNX_BUDGET_BYTES / 1000} KB`);
});
