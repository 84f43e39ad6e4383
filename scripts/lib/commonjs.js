// Writes dist/commonjs, for Jest: its default mode runs only CommonJS. Node and bundlers never pick this copy.
import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Under jsdom, Jest hides Node's own globals from the code that it runs. */
const BANNER = `const { TextDecoder, TextEncoder, DecompressionStream, Headers, Response } =
  require("node:vm").runInThisContext("globalThis");
const importMetaUrl = require("node:url").pathToFileURL(__dirname).href;`;

/** @param {string} dist */
export async function writeCommonJs(dist) {
  const { build } = await import("esbuild");
  // The inline entry serves only bundlers, and its wasm would double the package.
  const scripts = readdirSync(dist).filter((name) => /^(?!inline|baseline-wasm|relaxed-wasm).*\.js$/.test(name));
  await build({
    entryPoints: scripts.map((name) => join(dist, name)),
    outdir: join(dist, "commonjs"),
    format: "cjs",
    supported: { "dynamic-import": false },
    // It names the folder, so the wasm files resolve beside the ES modules.
    define: { "import.meta.url": "importMetaUrl" },
    banner: { js: BANNER },
    minifyWhitespace: true,
  });
  cpSync(join(dist, "types"), join(dist, "commonjs", "types"), { recursive: true });
  const manifest = { type: "commonjs", imports: { "#boundary": { types: "./types/boundary.d.ts" } } };
  writeFileSync(join(dist, "commonjs", "package.json"), JSON.stringify(manifest));
}
