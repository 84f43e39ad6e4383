// Builds dist/, and does only what has changed.
//
//   --draft      skips the wasm optimizer and the type declarations, and keeps names for profiles
//   --baseline   leaves out relaxed SIMD, which Node 20 does not run
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { installDependencies } from "./lib/dependencies.js";
import { main, root, run, SetupError, say } from "./lib/run.js";
import { toolchainEnvironment } from "./lib/toolchain.js";
import { finishWasm } from "./lib/wasm.js";

const { values: flags } = parseArgs({ options: { draft: { type: "boolean" }, baseline: { type: "boolean" } } });
const buildDir = join(root, "build", "wasm");
const dist = join(root, "dist");
const flavors = flags.baseline ? ["baseline"] : ["baseline", "relaxed"];
const targets = flavors.map((flavor) => `${flavor}_${flags.draft ? "draft" : "release"}`);

function compile() {
  const env = toolchainEnvironment();
  if (!existsSync(join(buildDir, "build.ninja"))) {
    say("compiling the core; the first time takes a few minutes");
    run("emcmake", ["cmake", "-S", root, "-B", buildDir, "-G", "Ninja", "--log-level=WARNING"], { env });
  }
  const advice =
    "See the compiler's message above. If the compiler itself has changed, delete build/ and run this again.";
  run("cmake", ["--build", buildDir, "--target", ...targets], { env, advice });
}

function writeWasmFiles() {
  const glues = targets.map((target) => readFileSync(join(buildDir, target, "smolder.js"), "utf8"));
  // EM_JS markers hold addresses, which nothing reads.
  if (new Set(glues.map((glue) => glue.replace(/(___(start|stop)_em_js\W+(Module\W+\w+\W+)?)\d+/g, "$1"))).size > 1) {
    throw new SetupError(
      "the builds share one glue script, but theirs differ; they must have the same imports and exports",
    );
  }
  for (const target of targets) {
    const linked = readFileSync(join(buildDir, target, "smolder.wasm"));
    for (const isShared of [false, true]) {
      const { name, bytes } = finishWasm(linked, { isRelaxed: target.startsWith("relaxed"), isShared });
      writeFileSync(join(dist, name), bytes);
    }
  }
}

async function bundle() {
  const { build } = await import("esbuild");
  const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const entryPoints = Object.values(exports)
    .filter(({ types }) => types)
    .map(({ types, default: script }) => ({
      in: types.replace("./dist/types", "./bindings/js").replace(/\.d\.ts$/, ".ts"),
      out: script.replace(/^\.\/dist\/|\.js$/g, ""),
    }));
  await build({
    absWorkingDir: root,
    entryPoints,
    outdir: dist,
    alias: { "#glue": join(buildDir, targets[0], "smolder.js") },
    bundle: true,
    splitting: true,
    format: "esm",
    target: "es2022",
    minify: !flags.draft,
  });
}

await main(async () => {
  installDependencies(root);
  compile();
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(dist);
  writeWasmFiles();
  await bundle();
  if (!flags.draft) run("npx", ["tsc", "--project", "bindings/js"]);
});
