// The package's files as they are, in a browser.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { firefoxPath } from "../../scripts/lib/engines.js";
import { ISOLATION } from "../../scripts/lib/serve.js";
import { app, pageFor, right, serveDuring, visit, write } from "./support.js";

const DIST = "/node_modules/smolder-tensor/dist";
const COMPUTE = "compute(lib, { threads: 2 })";
let scripts = 0;

/** Writes a module that has `lib`, `compute` and `report`, and gives its name. */
const script = (body, origin = "") =>
  write(
    `script${scripts++}.js`,
    `import * as lib from "${origin}${DIST}/index.js";\nimport { compute, report } from "./compute.js";\n${body}`,
  );

const open = async (t, name, headers, routes) =>
  visit(`${await serveDuring(t, { ...routes, "/": app }, headers)}/${pageFor(name)}`);

const policy = (more = "") => ({
  "Content-Security-Policy": `default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self'; ${more}`,
});

const refuseSharedMemory = (mostBytes) => `WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
  construct(Memory, [limits]) {
    if (limits.shared && limits.maximum * 65536 > ${mostBytes}) throw new RangeError("Out of memory");
    return new Memory(limits);
  },
});`;

for (const [name, headers, prelude, threads, file] of [
  ["a plain page", {}, "", 1, "smolder-relaxed"],
  ["an isolated page", ISOLATION, "", 2, "smolder-relaxed-threads"],
  ["a strict policy", policy(), "", 1, "smolder-relaxed"],
  ["a strict policy that refuses workers", { ...ISOLATION, ...policy() }, "", 1, "smolder-relaxed-threads"],
  [
    "a strict policy that allows them",
    { ...ISOLATION, ...policy("worker-src blob:") },
    "",
    2,
    "smolder-relaxed-threads",
  ],
  [
    "Trusted Types",
    { ...ISOLATION, ...policy("worker-src blob:; require-trusted-types-for 'script'") },
    "",
    1,
    "smolder-relaxed-threads",
  ],
  ["refused shared memory", ISOLATION, refuseSharedMemory(0), 1, "smolder-relaxed"],
  ["shared memory of at most 1 GiB, as on iOS", ISOLATION, refuseSharedMemory(2 ** 30), 2, "smolder-relaxed-threads"],
  ["an engine without relaxed SIMD", ISOLATION, "WebAssembly.validate = () => false;", 2, "smolder-threads"],
]) {
  test(`${name}: threads ${threads}, from ${file}.wasm alone`, async (t) => {
    const { outcome, wasmFiles } = await open(t, script(`${prelude}\nreport(${COMPUTE});`), headers);
    assert.deepEqual([outcome, wasmFiles.map((url) => url.split("/").at(-1))], [right(threads), [`${file}.wasm`]]);
  });
}

test("a policy that forbids wasm is an InitError that says what to allow", async (t) => {
  const { outcome } = await open(t, script(`report(${COMPUTE});`), { "Content-Security-Policy": "default-src 'self'" });
  assert.match(outcome.error, /^InitError: .*allows 'wasm-unsafe-eval'/s);
});

test("the package on a second origin", async (t) => {
  const cdn = await serveDuring(t, { "/": app }, { "Access-Control-Allow-Origin": "*" });
  const name = script(`report(${COMPUTE});`, cdn);
  assert.deepEqual([(await open(t, name, {})).outcome, (await open(t, name, ISOLATION)).outcome], [right(1), right(2)]);
});

const sendWasm = (request, response) =>
  response.writeHead(200, { "Content-Type": "text/plain" }).end(readFileSync(join(app, request.url)));

test("a server that sends the wrong MIME type", async (t) => {
  const { outcome } = await open(t, script(`report(${COMPUTE});`), {}, { [`${DIST}/smolder`]: sendWasm });
  assert.deepEqual(outcome, right(1));
});

test("a failed init can be tried again", async (t) => {
  let requests = 0;
  const flaky = (request, response) => (requests++ > 0 ? sendWasm(request, response) : response.writeHead(503).end());
  const name = script(`report(${COMPUTE}.catch(async (error) => [String(error), await ${COMPUTE}]));`);
  const [error, second] = (await open(t, name, ISOLATION, { [`${DIST}/smolder`]: flaky })).outcome;
  assert.match(error, /^InitError: .*smolder-relaxed-threads\.wasm.*503/);
  assert.deepEqual(second, right(2));
});

for (const [file, headers, threads] of [
  ["smolder", ISOLATION, 1],
  ["smolder-threads", ISOLATION, 2],
  ["smolder-threads", {}, 1],
]) {
  test(`a precompiled ${file}.wasm, ${headers === ISOLATION ? "with" : "without"} isolation`, async (t) => {
    const name = script(`const wasm = await WebAssembly.compileStreaming(fetch("${DIST}/${file}.wasm"));
      report(compute(lib, { wasm, threads: 2 }));`);
    const { outcome, wasmFiles } = await open(t, name, headers);
    assert.deepEqual([outcome, wasmFiles.length], [right(threads), 1]);
  });
}

/** An expression for the first message of a module worker with this body. */
const inWorker = (body) => `new Promise((resolve) => {
  new Worker("./${script(body)}", { type: "module" }).onmessage = ({ data }) => resolve(data);
})`;
const computeInWorker = inWorker(`${COMPUTE}.catch(String).then((outcome) => postMessage(outcome));`);

test("a module worker", async (t) => {
  const name = script(`report(${computeInWorker});`);
  assert.deepEqual([(await open(t, name, {})).outcome, (await open(t, name, ISOLATION)).outcome], [right(1), right(2)]);
});

test("a service worker", async (t) => {
  const worker = script(`onmessage = (event) =>
    event.waitUntil(${COMPUTE}.catch(String).then((outcome) => event.source.postMessage(outcome)));`);
  const name = script(`await navigator.serviceWorker.register("./${worker}", { type: "module" });
    report(new Promise((resolve) => { navigator.serviceWorker.onmessage = ({ data }) => resolve(data); }));
    (await navigator.serviceWorker.ready).active.postMessage("compute");`);
  assert.deepEqual((await open(t, name, ISOLATION)).outcome, right(1));
});

test("the copy that data() makes moves to another worker without a second one", async (t) => {
  const sender = inWorker(`await lib.init({ threads: 2 });
    const x = lib.tensor([[1, 2], [3, 4]]).transpose();
    const data = x.data();
    postMessage({ data, shape: x.shape }, [data.buffer]);
    if (data.length > 0 || x.sum().item() !== 10) throw new Error("the data was not moved");`);
  const name = script(
    `await lib.init();\nreport(${sender}.then(({ data, shape }) => lib.tensor(data, { shape }).toArray()));`,
  );
  assert.deepEqual((await open(t, name, ISOLATION)).outcome, [
    [1, 3],
    [2, 4],
  ]);
});

/** A new profile that asks nothing of the network. */
function firefoxProfile() {
  const profile = mkdtempSync(join(app, "firefox-"));
  const preferences = {
    "app.normandy.enabled": false,
    "browser.aboutwelcome.enabled": false,
    "browser.newtabpage.enabled": false,
    "browser.region.update.enabled": false,
    "browser.region.network.url": "",
    "browser.safebrowsing.update.enabled": false,
    "datareporting.healthreport.uploadEnabled": false,
    "datareporting.policy.dataSubmissionEnabled": false,
    "dom.push.connection.enabled": false,
    "extensions.update.enabled": false,
    "network.captive-portal-service.enabled": false,
    "network.connectivity-service.enabled": false,
    "network.dns.disabled": true,
    "network.proxy.type": 0,
  };
  const lines = Object.entries(preferences).map((pair) => `user_pref(${JSON.stringify(pair).slice(1, -1)});\n`);
  writeFileSync(join(profile, "user.js"), lines.join(""));
  return profile;
}

for (const [headers, threads] of [
  [{}, 1],
  [ISOLATION, 2],
]) {
  test(`Firefox, on a page and in a worker: threads ${threads}`, { timeout: 240_000 }, async (t) => {
    const name = script(`await report(Promise.all([${COMPUTE}, ${computeInWorker}]));
      fetch("/outcome", { method: "POST", body: JSON.stringify(outcome) });`);
    let receive;
    const outcome = new Promise((resolve) => {
      receive = async (request, response) => resolve(await json(request).finally(() => response.end()));
    });
    const url = await serveDuring(t, { "/outcome": receive, "/": app }, headers);
    const args = ["--headless", "--no-remote", "--profile", firefoxProfile(), `${url}/${pageFor(name)}`];
    const firefox = spawn(firefoxPath(), args, { stdio: "ignore" });
    const ended = once(firefox, "exit");
    t.after(() => firefox.kill() && ended);
    assert.deepEqual(await Promise.race([outcome, ended]), [right(threads), right(threads)]);
  });
}
