// The peers as a page would have them: bundled and minified.
import { build } from "esbuild";
import { peersDir } from "./peers.js";

const PACKAGES = [
  "onnxruntime-web/wasm",
  "@tensorflow/tfjs-core",
  "@tensorflow/tfjs-backend-wasm",
  "@tensorflow/tfjs-layers",
  "@jax-js/jax",
  "numpy-ts",
  "@litertjs/core",
  "flatbuffers",
];

/**
 * Gives each package's file in the folder.
 * @param {string} outdir
 */
export async function bundlePeers(outdir) {
  const stemOf = (/** @type {string} */ name) => name.replace(/\W/g, "-");
  await build({
    absWorkingDir: peersDir,
    entryPoints: PACKAGES.map((name) => ({ in: name, out: stemOf(name) })),
    outdir,
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    external: ["node:*"],
    logLevel: "error",
  });
  return Object.fromEntries(PACKAGES.map((name) => [name, `${stemOf(name)}.js`]));
}
