// Bundles the TypeScript of bindings/js, with Emscripten's glue, into the package's entries.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./run.js";

/**
 * Serves modules whose names start with "#", which bindings/js/host/generated.d.ts and boundary.js declare.
 * @param {Record<string, string>} sources
 * @returns {import("esbuild").Plugin}
 */
const serving = (sources) => ({
  name: "generated",
  setup(build) {
    build.onResolve({ filter: /^#/ }, ({ path }) => ({ path: path.slice(1), namespace: "generated" }));
    build.onLoad({ filter: /./, namespace: "generated" }, ({ path }) => ({ contents: sources[path] }));
  },
});

function entryPoints() {
  const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  return Object.values(exports)
    .filter(({ types }) => types)
    .map(({ types, default: script }) => ({
      in: types.replace("./dist/types", "./bindings/js").replace(/\.d\.ts$/, ".ts"),
      out: script.replace(/^\.\/dist\/|\.js$/g, ""),
    }));
}

/** @param {{ dist: string, generated: Record<string, string>, isDraft: boolean }} settings */
export async function bundle({ dist, generated, isDraft }) {
  const { build } = await import("esbuild");
  await build({
    absWorkingDir: root,
    entryPoints: entryPoints(),
    outdir: dist,
    plugins: [serving(generated)],
    bundle: true,
    splitting: true,
    format: "esm",
    target: "es2022",
    minify: !isDraft,
  });
}

/** Writes dist/types, and fails if the TypeScript does not fit itself or the core. */
export const writeTypes = () => run(process.execPath, ["node_modules/typescript/bin/tsc", "--project", "bindings/js"]);
