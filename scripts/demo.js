// Builds the demo of web/, and serves it with cross-origin isolation. docs/demo.md says more.
//
//   --static     only builds it
//   --dev        serves the sources instead, and reloads the page when they change
//   --out DIR    where the built files go (default: build/demo)
//   --port N     (default: 5173, or the next that is free)
//   --no-peers   leaves out the libraries that the page compares with
//   --no-build   takes dist/ as it is
import { cpSync, readFileSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { filesIn } from "./lib/files.js";
import { main, root, run, SetupError, say } from "./lib/run.js";
import { addedBy, coreBytes, sizeOf } from "./lib/size.js";

const flag = /** @type {const} */ ({ type: "boolean" });
const { values: flags } = parseArgs({
  options: {
    static: flag,
    dev: flag,
    out: { type: "string", default: join(root, "build", "demo") },
    port: { type: "string", default: "5173" },
    "no-peers": flag,
    "no-build": flag,
  },
});
const outDir = resolve(flags.out);
const publicDir = join(root, "build", "demo-public");

/** What the peers fetch for themselves once they run. */
const PEER_FILES = [
  "onnxruntime-web/dist/ort-wasm-simd-threaded.mjs",
  "onnxruntime-web/dist/ort-wasm-simd-threaded.wasm",
  "@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm",
  "@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-threaded-simd.wasm",
];

/** Puts the peers beside the page, and gives what the page must know of them. */
async function gatherPeers() {
  const { peersDir, peerVersions } = await import("../bench/lib/peers.js");
  const { bundlePeers } = await import("../bench/lib/peer-bundle.js");
  const folder = join(publicDir, "peers");
  const files = await bundlePeers(folder);
  for (const path of PEER_FILES) cpSync(join(peersDir, "node_modules", path), join(folder, path));
  const bytes = filesIn(folder).reduce((sum, path) => sum + statSync(path).size, 0);
  const ortFiles = [files["onnxruntime-web/wasm"], ...PEER_FILES.filter((path) => path.startsWith("onnxruntime"))];
  const onnxBytes = {
    smolder: (await coreBytes()) + (await addedBy("onnx")),
    ort: sizeOf(ortFiles.map((path) => join(folder, path))),
  };
  return { files, bytes, onnxBytes, versions: peerVersions };
}

await main(async () => {
  if (!/^\d+$/.test(flags.port)) throw new SetupError(`--port takes a number, not ${flags.port}`);
  // This also installs the packages that are imported below.
  if (!flags["no-build"]) run(process.execPath, ["scripts/build.js"]);
  const vite = await import("vite");
  const { ISOLATION } = await import("./lib/serve.js");
  rmSync(publicDir, { recursive: true, force: true });
  const server = { port: Number(flags.port), headers: ISOLATION };
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  /** @type {import("vite").InlineConfig} */
  const config = {
    configFile: false,
    root: join(root, "web"),
    base: "./",
    publicDir,
    logLevel: "warn",
    define: { VERSION: JSON.stringify(version), PEERS: JSON.stringify(flags["no-peers"] ? null : await gatherPeers()) },
    worker: { format: "es" },
    // Vite empties only a folder that is known to be ours.
    build: {
      outDir,
      emptyOutDir: outDir.startsWith(join(root, "build", "demo")),
      chunkSizeWarningLimit: 1000,
      rolldownOptions: { checks: { bundlerTimings: false } },
    },
    server,
    preview: server,
  };
  if (!flags.dev) await vite.build(config);
  if (flags.static) return say(`the demo is in ${outDir}`);
  const { resolvedUrls } = flags.dev ? await (await vite.createServer(config)).listen() : await vite.preview(config);
  say(`the demo is at ${resolvedUrls?.local[0]} (Ctrl+C ends it)`);
});
