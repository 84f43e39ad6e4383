// What smolder-tensor/ort needs of the build, beyond being bundled.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./run.js";

/**
 * The module "#ort-worker", which holds the proxy's worker as text. The page finds the wasm, and hands it over.
 * @param {(sources: Record<string, string>) => import("esbuild").BuildOptions} settingsFor
 * @param {Record<string, string>} generated
 */
export async function workerModule(settingsFor, generated) {
  const { build } = await import("esbuild");
  const { outputFiles } = await build({
    ...settingsFor({ ...generated, "onnx-baseline-wasm": "", "onnx-relaxed-wasm": "" }),
    entryPoints: ["bindings/js/ort/worker.ts"],
    format: "iife",
    define: { "import.meta.url": "location.href" },
    write: false,
  });
  return `export const script = ${JSON.stringify(outputFiles[0].text)};`;
}

/** The package has no dependencies, so it brings the declarations of the code that it has bundled. */
export function copyOrtTypes() {
  const folder = join(root, "dist/types/ort");
  cpSync(join(root, "node_modules/onnxruntime-common/dist/esm"), join(folder, "common"), {
    recursive: true,
    filter: (path) => /(esm|\.d\.ts)$/.test(path),
  });
  const index = join(folder, "index.d.ts");
  writeFileSync(index, readFileSync(index, "utf8").replaceAll('"onnxruntime-common"', '"./common/index.js"'));
}
