// What a page downloads of dist/, gzipped.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { filesIn } from "./files.js";
import { root } from "./run.js";

export const gzipped = (/** @type {string} */ path) => gzipSync(readFileSync(resolve(root, path)), { level: 9 }).length;
export const sizeOf = (/** @type {string[]} */ paths) => paths.reduce((sum, path) => sum + gzipped(path), 0);
export const wasmFiles = () => filesIn("dist", /\.wasm$/);
/** Only a page that sets `env.wasm.proxy` loads these. */
export const proxyScripts = () => filesIn("dist", /^dist\/proxy-/);

/** The scripts that an entry loads. @param {string} entry */
export async function scriptsOf(entry) {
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

/** With its largest wasm file. */
export const coreBytes = async () => sizeOf(await scriptsOf("index")) + Math.max(...wasmFiles().map(gzipped));

/** Beyond the core. Of the scripts that hold wasm, a page loads one. @param {string[]} entries */
export async function addedBy(...entries) {
  const [core, ...scripts] = await Promise.all(["index", ...entries].map(scriptsOf));
  const added = [...new Set(scripts.flat())].filter((path) => ![...core, ...proxyScripts()].includes(path));
  const embedded = added.filter((path) => /-wasm-/.test(path));
  return sizeOf(added.filter((path) => !embedded.includes(path))) + Math.max(0, ...embedded.map(gzipped));
}
