// Bundles the TypeScript of bindings/js, with Emscripten's glue, into the package's entries.
import { createHash } from "node:crypto";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { copyOrtTypes, workerModule } from "./ort.js";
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

/**
 * Writes the modules that hold wasm as they are. Were they bundled, they would be entries that share esbuild's helpers
 * with the core, which would put those in a chunk of their own.
 * @param {Record<string, string>} sources
 * @param {string} dist
 * @returns {import("esbuild").Plugin}
 */
const writingWasm = (sources, dist) => ({
  name: "writing-wasm",
  setup(build) {
    build.onResolve({ filter: /^#.*-wasm$/ }, ({ path }) => {
      const source = sources[path.slice(1)];
      const name = `${path.slice(1)}-${createHash("sha256").update(source).digest("hex").slice(0, 8)}.js`;
      writeFileSync(join(dist, name), source);
      return { path: `./${name}`, external: true };
    });
  },
});

/**
 * unzipit can inflate in workers, which are never asked for. Its `import()` of a variable would make users' bundlers warn.
 * @type {import("esbuild").Plugin}
 */
const withoutZipWorkers = {
  name: "without-zip-workers",
  setup(build) {
    build.onLoad({ filter: /unzipit\.module\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace("import(moduleId)", "{}"),
    }));
  },
};

/**
 * esbuild makes a chunk for each set of entries that share code. So each entry is made to import the whole of the entry that
 * is always loaded with it. The core is then one chunk, which a page fetches sooner, and which compresses better.
 * @type {import("esbuild").Plugin}
 */
const withFewerChunks = {
  name: "with-fewer-chunks",
  setup(build) {
    build.onLoad({ filter: /bindings.js.((nn|optim|io|onnx|ort).index|ort.(proxy|register))\.ts$/ }, ({ path }) => ({
      contents: `import "${path.endsWith("proxy.ts") ? "." : ".."}/index.js";${readFileSync(path, "utf8")}`,
      loader: "ts",
    }));
  },
};

function entryPoints() {
  const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  return Object.entries(exports)
    .filter(([name, { types }]) => types && !name.includes("*"))
    .map(([, { types, default: script }]) => ({
      in: (types.default ?? types).replace("./dist/types", "./bindings/js").replace(/\.d\.ts$/, ".ts"),
      out: script.replace(/^\.\/dist\/|\.js$/g, ""),
    }));
}

/**
 * Terser makes esbuild's output some 5% smaller. It may not inline functions, which would make closures in hot code.
 * @param {string} path
 */
async function shrink(path) {
  const { minify } = await import("terser");
  const compress = { passes: 2, inline: /** @type {const} */ (1), reduce_funcs: false };
  const { code = "" } = await minify(readFileSync(path, "utf8"), { module: true, ecma: 2020, compress });
  writeFileSync(path, code);
}

/** @param {{ dist: string, generated: Record<string, string>, isDraft: boolean }} settings */
export async function bundle({ dist, generated, isDraft }) {
  const { build } = await import("esbuild");
  const settingsFor = (/** @type {Record<string, string>} */ sources) => ({
    absWorkingDir: root,
    plugins: [serving(sources), withoutZipWorkers, withFewerChunks],
    bundle: true,
    target: "es2022",
    minify: !isDraft,
  });
  const settings = settingsFor({ ...generated, "ort-worker": await workerModule(settingsFor, generated) });
  const { metafile } = await build({
    ...settings,
    plugins: [writingWasm(generated, dist), ...settings.plugins],
    entryPoints: entryPoints(),
    outdir: dist,
    splitting: true,
    format: "esm",
    metafile: true,
  });
  if (!isDraft) for (const path of Object.keys(metafile.outputs)) await shrink(resolve(root, path));
  for (const name of ["comlink", "crc-32", "pbf"])
    copyFileSync(join(root, "node_modules", name, "LICENSE"), resolve(root, dist, `LICENSE-${name}.txt`));
}

/** Writes dist/types, and fails if the TypeScript does not fit itself or the core. */
export function writeTypes() {
  run(process.execPath, ["node_modules/typescript/bin/tsc", "--project", "bindings/js"]);
  copyOrtTypes();
}
