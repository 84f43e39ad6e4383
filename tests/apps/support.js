// A user's project that has this package beside the libraries, and what those libraries give on ONNX Runtime Web.
import "./prepare.js";
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { promisify } from "node:util";
import { peersDir } from "../../bench/lib/peers.js";
import { launchChromium } from "../../scripts/lib/engines.js";
import { root } from "../../scripts/lib/run.js";
import { serve } from "../../scripts/lib/serve.js";
import { NAMES } from "./app/pipelines.js";
import { APP_MODELS } from "./models.js";
import { appsDir } from "./packages.js";
import { SPOKEN, speak } from "./speech.js";

const TIMEOUT_MS = 600_000;

export const app = mkdtempSync(join(appsDir, "app-"));
after(() => rmSync(app, { recursive: true, force: true }));
cpSync(join(root, "tests/apps/app"), app, { recursive: true });
for (const name of ["package.json", "dist"])
  cpSync(join(root, name), join(app, "node_modules/smolder-tensor", name), { recursive: true });

// An alias is resolved from the module that imports it, so the libraries lie beside this package.
for (const part of ["package.json", "dist"])
  for (const name of ["@huggingface/transformers", "@ricky0123/vad-web"])
    cpSync(join(appsDir, "node_modules", name, part), join(app, "node_modules", name, part), { recursive: true });

export function write(name, text) {
  writeFileSync(join(app, name), text);
  return `./${name}`;
}
write("package.json", JSON.stringify({ private: true, type: "module" }));

/** What a script prints, which must succeed. */
export async function node(args, { execPath = process.execPath, cwd = app } = {}) {
  const env = { ...process.env, NEXT_TELEMETRY_DISABLED: "1", NODE_TEST_CONTEXT: undefined, NODE_ENV: undefined };
  const running = promisify(execFile)(execPath, args, { cwd, env, timeout: TIMEOUT_MS });
  return (await running.catch((error) => assert.fail(`${error.message}\n${error.stdout}`))).stdout;
}

/** The outcomes of all pipelines in Node, after `preload` has put a runtime in place. */
export const outcomesInNode = async (preload, execPath) =>
  JSON.parse(await node(["--import", preload, "node-main.js", APP_MODELS, ...NAMES], { execPath }));

const speechPath = join(APP_MODELS, "speech.f32");
const oraclePath = join(APP_MODELS, "oracle.json");
// They take a minute, so they are made again only when what they come from has changed.
const sources = ["tests/apps/app/pipelines.js", "tests/apps/speech.js", "tests/apps/packages.json", "bench/peers.json"];
const key = sources.map((path) => readFileSync(join(root, path), "utf8")).join();
if (!existsSync(oraclePath) || JSON.parse(readFileSync(oraclePath)).key !== key) {
  writeFileSync(speechPath, await speak());
  const preload = `import { useOnnxRuntimeWeb } from ${JSON.stringify(new URL("node.js", import.meta.url))};
    useOnnxRuntimeWeb(${JSON.stringify(peersDir)}).env.wasm.numThreads = 1;`;
  writeFileSync(oraclePath, JSON.stringify({ key, ...(await outcomesInNode(write("oracle.js", preload))) }));
}
const oracle = JSON.parse(readFileSync(oraclePath));

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

const sameEmbeddings = (leastCosine) => (got, want) => {
  assert.equal(got.length, want.length);
  for (const [i, row] of got.entries())
    assert.ok(dot(row, want[i]) > leastCosine, `the cosine is ${dot(row, want[i])}`);
  assert.ok(dot(got[0], got[1]) > dot(got[0], got[2]) + 0.3);
};

const sameLabels = (tolerance) => (got, want) => {
  assert.deepEqual(...[got, want].map((all) => all.map(({ label }) => label)));
  for (const [i, { score }] of got.entries())
    assert.ok(Math.abs(score - want[i].score) < tolerance, `the score is ${score}`);
};

const sameText = (pattern) => (got, want) => {
  assert.equal(got, want);
  assert.match(got, pattern);
};

const CHECKS = {
  embeddings: sameEmbeddings(0.99999),
  quantizedEmbeddings: sameEmbeddings(0.99),
  sentiments: sameLabels(1e-2),
  classes: sameLabels(1e-4),
  transcript: sameText(new RegExp(SPOKEN, "i")),
  reply: sameText(/Paris/),
  quantizedReply: sameText(/Paris/),
};

export const assertOutcome = (name, outcome) => CHECKS[name](outcome, oracle[name]);

let browser;
after(async () => (await browser)?.close());

/** Serves models and vad-web's files beside `routes`, until the end of a test. */
export async function serveApp(t, routes, headers) {
  const assets = { "/models/": APP_MODELS, "/vad/": join(appsDir, "node_modules/@ricky0123/vad-web/dist") };
  const server = await serve({ ...assets, ...routes }, headers);
  t.after(server.close);
  return server.url;
}

/** Opens a page until the end of a test. It fails if the page asks for another origin, or for a `forbidden` path. */
export async function visit(t, url, forbidden = /\/ort[.-](wasm|all|webgpu|bundle)/) {
  browser ??= launchChromium();
  const context = await (await browser).newContext();
  const faults = [];
  const isForeign = ({ origin, pathname }) => origin !== new URL(url).origin || forbidden?.test(pathname) === true;
  await context.route(isForeign, (route) => {
    faults.push(route.request().url());
    return route.abort();
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  page.on("pageerror", (error) => {
    faults.push(error.message);
    page.close({ reason: error.message }); // Or a test might wait for what will never come.
  });
  page.setDefaultTimeout(TIMEOUT_MS / 5);
  await page.goto(url);
  await page.waitForFunction(() => globalThis.app).catch(() => assert.fail(`the page did not start: ${faults}`));
  return page;
}

export const assertPipeline = async (page, name) =>
  assertOutcome(name, await page.evaluate((given) => globalThis.app.pipeline(given), name));
