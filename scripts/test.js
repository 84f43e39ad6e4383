// Builds, runs test suites, and ends with their counts. docs/development.md describes the suites.
//
//   SUITE...     only these; by default, all but the slow ones
//   --all        the slow ones too
//   --no-build   tests dist/ as it is
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { requireDebianPackages } from "./lib/debian.js";
import { chromiumPath, currentNode, firefoxPath } from "./lib/engines.js";
import { filesIn } from "./lib/files.js";
import { pythonWith } from "./lib/python.js";
import { main, root, run, SetupError, say } from "./lib/run.js";

const flag = /** @type {const} */ ({ type: "boolean" });
const { values: flags, positionals } = parseArgs({ options: { all: flag, "no-build": flag }, allowPositionals: true });
const reportPath = join(root, "build", "test-report");
const TIMEOUT_MS = 20 * 60_000;
/** The only reasons for which `--all` may skip a test: a sample that cannot run here, and a test of another build. */
const EXPECTED_SKIP = /# SKIP (only parsed|not for this build)$/;

/** @typedef {{ passed: number, failed: number, skipped: number }} Counts */
/** @type {Map<string, Counts>} */
const results = new Map();

/**
 * Runs a test runner, which writes to `reportPath`. One that fails, or runs no test, counts as a failure.
 * @param {string} name
 * @param {string[]} command
 * @param {Record<string, string | undefined>} env
 * @param {(report: string) => Counts} count
 */
function runSuite(name, [program, ...args], env, count) {
  say(`testing ${name}`);
  mkdirSync(join(root, "build"), { recursive: true });
  writeFileSync(reportPath, "");
  const start = Date.now();
  const { status } = spawnSync(program, args, {
    cwd: root,
    stdio: "inherit",
    timeout: TIMEOUT_MS,
    env: { ...process.env, ...env },
  });
  const counts = count(readFileSync(reportPath, "utf8"));
  if (status !== 0 || counts.passed === 0) counts.failed ||= 1;
  results.set(`${name} (${Math.round((Date.now() - start) / 1000)} s)`, counts);
}

/**
 * @param {string} name
 * @param {string[]} folders
 * @param {{ node?: string, options?: string[], env?: Record<string, string>, concurrency?: number }} settings
 */
function nodeTests(
  name,
  folders,
  { node = process.execPath, options = [], env = {}, concurrency = availableParallelism() } = {},
) {
  const files = folders.flatMap((folder) => filesIn(folder, /\.test\.js$/));
  if (files.length === 0) throw new SetupError(`there are no tests in ${folders}`);
  const reporters = [
    ["dot", "stdout"],
    ["tap", reportPath],
  ].flatMap(([kind, to]) => [`--test-reporter=${kind}`, `--test-reporter-destination=${to}`]);
  runSuite(
    name,
    [node, "--test", `--test-concurrency=${concurrency}`, ...options, ...reporters, ...files],
    env,
    (report) => {
      const total = (/** @type {string} */ word) =>
        Number(report.match(new RegExp(`^# ${word} (\\d+)$`, "m"))?.[1] ?? 0);
      // The dot reporter leaves out what the tests print, such as a sanitizer's findings.
      if (total("fail") > 0)
        console.log(
          report
            .match(/^# (?!Subtest).*/gm)
            ?.slice(0, 100)
            .join("\n"),
        );
      const skips = report.match(/^ *ok .* # (SKIP|TODO).*/gm) ?? [];
      const unexpected = flags.all ? skips.filter((line) => !EXPECTED_SKIP.test(line)) : [];
      for (const line of unexpected) say(`a full run may not skip this: ${line.trim()}`);
      const failed = total("fail") + total("cancelled") + unexpected.length;
      return { passed: total("pass"), failed, skipped: total("skipped") };
    },
  );
}

/** @param {string} name @param {Record<string, string | undefined>} env */
function browserTests(name, env) {
  const vitest = ["node_modules/vitest/vitest.mjs", "run", "--config", "tests/browser/vitest.config.js"];
  const reporters = ["--reporter=dot", "--reporter=json", `--outputFile=${reportPath}`];
  runSuite(name, [process.execPath, ...vitest, ...reporters], env, (report) => {
    const { numPassedTests = 0, numFailedTests = 0, numPendingTests = 0 } = JSON.parse(report || "{}");
    return { passed: numPassedTests, failed: numFailedTests + numPendingTests, skipped: 0 };
  });
}

/**
 * Runs the API tests on one wasm file.
 * @param {string} dist
 * @param {string} name
 */
const on = (dist, name) => ({
  node: name.includes("relaxed") ? currentNode() : process.execPath,
  // Three threads cut work unevenly.
  env: { SMOLDER_TEST_WASM: join(root, dist, name), SMOLDER_TEST_THREADS: name.includes("threads") ? "3" : "1" },
});

const wasmFilesIn = (/** @type {string} */ dist) =>
  filesIn(dist, /\.wasm$/)
    .map((path) => path.slice(dist.length + 1))
    .reverse();

/** @param {string[]} options */
const build = (...options) => flags["no-build"] || run(process.execPath, ["scripts/build.js", ...options]);

/** @type {Record<string, () => unknown>} */
const SUITES = {
  api() {
    for (const name of wasmFilesIn("dist"))
      nodeTests(`api, ${name}`, ["tests/api", "tests/conformance"], on("dist", name));
  },
  limits: () => nodeTests("limits", ["tests/limits"], { concurrency: 1 }),
  docs: () => nodeTests("docs", ["tests/docs"]),
  models() {
    if (flags.all) requireDebianPackages("dataset-fashion-mnist");
    nodeTests("models", ["tests/models"], {
      options: ["--import=tsx"],
      env: { SMOLDER_TEST_ALL: flags.all ? "1" : "" },
    });
  },
  browser: async () => browserTests("browser", { SMOLDER_CHROMIUM: await chromiumPath() }),
  demo() {
    const peers = flags.all ? [] : ["--no-peers"];
    run(process.execPath, ["scripts/demo.js", "--static", "--no-build", "--out", "build/demo-test", ...peers]);
    nodeTests("demo", ["tests/demo"], { options: ["--import=tsx"], concurrency: 1 });
  },
};

/** @type {Record<string, () => unknown>} */
const SLOW_SUITES = {
  async hosts() {
    // Here rather than in the tests, which run side by side.
    await Promise.all([chromiumPath(), firefoxPath(), import("../tests/hosts/tools.js")]);
    nodeTests("hosts", ["tests/hosts"]);
  },
  async onnx() {
    // Here rather than in the tests, which run side by side.
    pythonWith("onnx-operators", join(root, "tests/onnx/generate/requirements.txt"));
    for (const name of ["smolder.wasm", "smolder-relaxed-threads.wasm"])
      nodeTests(`onnx, ${name}`, ["tests/onnx"], on("dist", name));
  },
  async catalogue() {
    // Here rather than in the tests, since the first run takes longer than a suite may.
    const { modelFolder } = await import("../tests/catalogue/folder.js");
    for (const { name } of (await import("../tests/catalogue/models.js")).MODELS) modelFolder(name);
    await chromiumPath();
    nodeTests("catalogue", ["tests/catalogue"], { concurrency: 1 });
  },
  async apps() {
    // Here rather than in the tests, since the first run takes longer than a suite may.
    run(process.execPath, ["--import=tsx", "tests/apps/prepare.js"]);
    await chromiumPath();
    nodeTests("apps", ["tests/apps"], { options: ["--import=tsx"], concurrency: 1 });
  },
  gguf: () => nodeTests("gguf", ["tests/files/llama-cpp"]),
  webkit() {
    requireDebianPackages("webkit2gtk-driver", "xvfb", "xauth");
    browserTests("webkit", { SMOLDER_TEST_BROWSER: "webkit" });
  },
  arm: () => nodeTests("arm", ["tests/arm"]),
  checked() {
    build("--checked");
    const dist = "build/checked/dist";
    const options = ["--import=./tests/support/use-checked.js"];
    for (const name of wasmFilesIn(dist)) {
      // The builds differ only in their kernels, so the faults are tried on one.
      const folders = ["tests/conformance", ...(name.includes("relaxed") ? [] : ["tests/faults", "tests/onnx/faults"])];
      nodeTests(`checked, ${name}`, folders, { ...on(dist, name), options });
    }
  },
};

/** @param {Counts} counts */
const describe = ({ passed, failed, skipped }) =>
  `${passed} passed, ${failed} failed${skipped ? `, ${skipped} skipped` : ""}`;

await main(async () => {
  const suites = { ...SUITES, ...SLOW_SUITES };
  const names = positionals.length > 0 ? positionals : Object.keys(flags.all ? suites : SUITES);
  const unknown = names.find((name) => !Object.hasOwn(suites, name));
  if (unknown) throw new SetupError(`there is no suite ${unknown}; choose from ${Object.keys(suites).join(", ")}`);
  if (names.some((name) => name !== "checked")) build();
  for (const name of names) await suites[name]();

  const total = { passed: 0, failed: 0, skipped: 0 };
  console.log();
  for (const [name, counts] of results) {
    console.log(`${name.padEnd(48)}${describe(counts)}`);
    for (const key of /** @type {const} */ (["passed", "failed", "skipped"])) total[key] += counts[key];
  }
  console.log(`\n${describe(total)}`);
  if (total.failed > 0 || total.passed === 0) process.exitCode = 1;
});
