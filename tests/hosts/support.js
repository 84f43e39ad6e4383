// A user's project with the packed tarball installed, and ways to run things in it.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { npmInstall } from "../../scripts/lib/dependencies.js";
import { launchChromium } from "../../scripts/lib/engines.js";
import { root } from "../../scripts/lib/run.js";
import { serve } from "../../scripts/lib/serve.js";
import { tools } from "./tools.js";

const TIMEOUT_MS = 240_000;
const NO_TELEMETRY = { NEXT_TELEMETRY_DISABLED: "1", DO_NOT_TRACK: "1", DENO_NO_UPDATE_CHECK: "1" };
// A test runner that is started from a test must not take itself for this one's child.
const env = { ...process.env, ...NO_TELEMETRY, NODE_TEST_CONTEXT: undefined };

/** A file of one of the tools' packages. */
export const tool = (path) => join(tools, "node_modules", path);

/** Inside the tools' folder, so that it finds them as it would its own dependencies. */
export const app = mkdtempSync(join(tools, "app-"));
after(() => rmSync(app, { recursive: true, force: true }));

/** What a program prints. It must succeed, and end by itself. */
export async function exec(program, args, options = {}) {
  try {
    return (
      await promisify(execFile)(program, args, { cwd: app, env, timeout: TIMEOUT_MS, maxBuffer: 1 << 26, ...options })
    ).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

export const node = (...args) => exec(process.execPath, args);

export function write(name, text) {
  writeFileSync(join(app, name), text);
  return name;
}

cpSync(join(root, "tests/hosts/app"), app, { recursive: true });
write("package.json", JSON.stringify({ private: true, type: "module" }));
const [packed] = JSON.parse(await exec("npm", ["pack", root, "--json", "--ignore-scripts"]));
export const tarball = join(app, packed.filename);
npmInstall(app, "--no-package-lock", tarball);

export const right = (threads) => ({ isRight: true, threads });

/** `serve`, until the end of a test. Gives the URL. */
export async function serveDuring(t, routes, headers) {
  const server = await serve(routes, headers);
  t.after(server.close);
  return server.url;
}

/** Runs a tool's own server until the end of a test, and gives its URL once it answers. */
export async function startServer(t, argsFor, cwd) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const child = spawn(process.execPath, argsFor(String(port)), { cwd, env, stdio: ["ignore", "ignore", "inherit"] });
  const closed = once(child, "exit");
  t.after(() => child.kill() && closed);
  const url = `http://127.0.0.1:${port}`;
  const deadline = Date.now() + TIMEOUT_MS;
  while (
    !(await fetch(url).then(
      (response) => response.text().then(() => true),
      () => false,
    ))
  ) {
    assert.ok(child.exitCode === null && Date.now() < deadline, "the server did not start");
    await sleep(200);
  }
  return url;
}

let browser;
after(async () => (await browser)?.close());

/** Opens a page in Chromium, and gives what its `report` found, and the wasm files that it fetched. */
export async function visit(url) {
  browser ??= launchChromium();
  const context = await (await browser).newContext();
  const wasmFiles = [];
  context.on("request", (request) => request.url().endsWith(".wasm") && wasmFiles.push(request.url()));
  try {
    const page = await context.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    await page.goto(url, { timeout: TIMEOUT_MS });
    // Not waitForFunction, which needs `eval` in the page. A dev server may reload the page meanwhile.
    for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await sleep(100)) {
      const outcome = await page.evaluate("globalThis.outcome").catch(() => undefined);
      assert.deepEqual(errors, []);
      if (outcome) return { outcome, wasmFiles };
    }
    assert.fail("the page never reported");
  } finally {
    await context.close();
  }
}

export const outcomeAt = async (url) => (await visit(url)).outcome;

/** Writes a page that loads one script, and gives its name. */
export const pageFor = (script, attributes = 'type="module"') =>
  write(`${script.replace(/\W/g, "-")}.html`, `<!doctype html><script ${attributes} src="./${script}"></script>`);
