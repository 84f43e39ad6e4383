// Writes dist/commonjs, for Jest: its default mode runs only CommonJS. Node and bundlers never pick this copy.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { filesIn } from "./files.js";

/** Under jsdom, Jest hides Node's own globals from the code that it runs. */
const BANNER = `const { TextDecoder, TextEncoder, DecompressionStream, WritableStream, Headers, Response } =
  require("node:vm").runInThisContext("globalThis");
const importMetaUrl = require("node:url").pathToFileURL(__dirname).href;`;

/** @param {string} dist */
export async function writeCommonJs(dist) {
  const { build } = await import("esbuild");
  // The inline entry serves only bundlers, and its wasm would double the package.
  const scripts = readdirSync(dist).filter((name) => /^(?!inline|baseline-wasm|relaxed-wasm).*\.js$/.test(name));
  // It is not minified, since type checkers find its exports by the look of their lines.
  await build({
    entryPoints: scripts.map((name) => join(dist, name)),
    outdir: join(dist, "commonjs"),
    format: "cjs",
    supported: { "dynamic-import": false },
    // It names the folder, so the wasm files resolve beside the ES modules.
    define: { "import.meta.url": "importMetaUrl" },
    banner: { js: BANNER },
  });
  writeFileSync(join(dist, "commonjs", "package.json"), JSON.stringify({ type: "commonjs" }));
  const types = join(dist, "commonjs", "types");
  cpSync(join(dist, "types"), types, { recursive: true });
  // The package's "imports" do not reach past the manifest above.
  for (const path of filesIn(types, /\.d\.ts$/)) {
    const boundary = `./${"../".repeat(path.slice(types.length).split("/").length - 2)}boundary.js`;
    writeFileSync(path, readFileSync(path, "utf8").replaceAll("#boundary", boundary));
  }
}
