// Builds dist/, and does only what has changed.
//
//   --draft      skips the wasm optimizer, and keeps names for profiles
//   --baseline   leaves out relaxed SIMD, which Node 20 does not run
//   --checked    builds build/checked/dist/ instead, with sanitizers and allocation faults
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { generateBoundary } from "./lib/boundary.js";
import { bundle, writeTypes } from "./lib/bundle.js";
import { writeCommonJs } from "./lib/commonjs.js";
import { fingerprint } from "./lib/files.js";
import { main, root, run, SetupError, say } from "./lib/run.js";
import { split } from "./lib/split.js";
import { withStackProbe } from "./lib/stack-probe.js";
import { toolchainEnvironment } from "./lib/toolchain.js";
import { embed, finishWasm, initialPagesOf, linkIdOf } from "./lib/wasm.js";

const flag = /** @type {const} */ ({ type: "boolean" });
const { values: flags } = parseArgs({ options: { draft: flag, baseline: flag, checked: flag } });
const isDraft = Boolean(flags.draft || flags.checked);
const buildDir = join(root, "build", flags.checked ? "checked" : "wasm");
const dist = join(flags.checked ? buildDir : root, "dist");
const flavors = flags.baseline ? ["baseline"] : ["baseline", "relaxed"];
const targets = flavors.map((flavor) => `${flavor}_${isDraft ? "draft" : "release"}`);
const INPUTS = ["src", "bindings", "scripts", "CMakeLists.txt", "package.json", "package-lock.json", "tsconfig.json"];

/** @param {NodeJS.ProcessEnv} env */
function compile(env) {
  if (!existsSync(join(buildDir, "build.ninja"))) {
    say("compiling the core; the first time takes a few minutes");
    const settings = ["-G", "Ninja", "--log-level=WARNING", `-DSMOLDER_CHECKED=${flags.checked ? "ON" : "OFF"}`];
    run("emcmake", ["cmake", "-S", root, "-B", buildDir, ...settings], { env });
  }
  const advice =
    "See the compiler's message above. If the compiler itself has changed, delete build/ and run this again.";
  run("cmake", ["--build", buildDir, "--target", ...targets], { env, advice });
}

function readGlue() {
  const glues = targets.map((target) => readFileSync(join(buildDir, target, "smolder.js"), "utf8"));
  // These markers hold addresses, which nothing reads.
  const withoutMarkers = glues.map((glue) => glue.replace(/(___(start|stop)_em_\w+\W+(Module\W+\w+\W+)?)\d+/g, "$1"));
  if (new Set(withoutMarkers).size === 1) return glues[0];
  throw new SetupError("the builds share one glue script, but theirs differ; give them the same imports and exports");
}

async function build() {
  const env = toolchainEnvironment();
  compile(env);
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(dist);
  const linked = targets.map((target) => readFileSync(join(buildDir, target, "smolder.wasm")));
  const linkId = linkIdOf(linked);
  const finish = async (/** @type {Buffer} */ module, /** @type {number} */ index) => {
    // A draft stays whole, which is quicker to build.
    const { core, extension } = isDraft
      ? { core: module, extension: null }
      : split(join(buildDir, targets[index]), env);
    // The checked build has no threads.
    const versionsOf = (/** @type {Uint8Array} */ part) =>
      [false, !flags.checked].map((isShared) =>
        finishWasm(part, { isRelaxed: flavors[index] === "relaxed", isShared, linkId }),
      );
    const files = versionsOf(withStackProbe(core));
    for (const { name, bytes } of files) writeFileSync(join(dist, name), bytes);
    return {
      core: await embed(files, isDraft),
      extension: await embed(extension ? versionsOf(extension) : [], isDraft),
    };
  };
  const embedded = await Promise.all(linked.map(finish));
  const glue = readGlue();
  const generated = {
    glue,
    boundary: await generateBoundary(dist, glue, linked[0], !flags.checked),
    link: `export const INITIAL_PAGES = ${Math.max(...linked.map(initialPagesOf))}, LINK_ID = [${linkId}];`,
    "baseline-wasm": embedded[0].core,
    "relaxed-wasm": embedded[embedded.length - 1].core,
    "onnx-baseline-wasm": embedded[0].extension,
    "onnx-relaxed-wasm": embedded[embedded.length - 1].extension,
  };
  await bundle({ dist, generated, isDraft });
  if (flags.checked) return;
  writeTypes();
  await writeCommonJs(dist);
}

await main(async () => {
  const stamp = join(buildDir, "built.txt");
  const state = () => `${targets} ${fingerprint([dist])}`;
  const inputs = fingerprint(INPUTS);
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === `${inputs} ${state()}`) return;
  await build();
  writeFileSync(stamp, `${inputs} ${state()}`);
});
