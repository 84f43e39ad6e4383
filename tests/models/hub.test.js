// examples/hub.ts, against a server that answers as Hugging Face does.
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, beforeEach, test } from "node:test";
import { listen } from "../support/listen.js";

const CONTENT = '{"a": 1}';
const requests = [];
const store = await listen((request, response) => {
  requests.push(`store ${request.headers.authorization}`);
  response.writeHead(200, { "content-length": CONTENT.length }).end(CONTENT);
});
const hub = await listen((request, response, url) => {
  const [, , model, , , name] = url.pathname.split("/");
  const isProbe = "range" in request.headers;
  requests.push(name);
  if (model === "private" && request.headers.authorization !== "Bearer hf_right") response.writeHead(401).end();
  else if (model === "gated") response.writeHead(403).end();
  else if (model === "busy" || (model === "late" && !isProbe)) response.writeHead(429, { "retry-after": 42 }).end();
  else if (model === "down") request.socket.destroy();
  else if (name === "absent.json") response.writeHead(404, { "x-error-code": "EntryNotFound" }).end();
  else if (name === "large") response.writeHead(302, { location: store }).end();
  else if (isProbe) response.writeHead(206, { etag: '"1"', "content-range": `bytes 0-0/${CONTENT.length}` }).end("{");
  else if (model === "cut") response.writeHead(200).write("{", () => request.socket.destroy());
  else response.end(model === "short" ? "{" : CONTENT);
});

const folder = mkdtempSync(join(tmpdir(), "smolder-"));
after(() => rmSync(folder, { recursive: true }));
Object.assign(process.env, { SMOLDER_CACHE: folder, HF_ENDPOINT: `${hub}/` });
const { MODEL_CACHE, modelFiles, modelPath } = await import("../../examples/hub.ts");
beforeEach(() => {
  process.env.HF_TOKEN = "";
  requests.length = 0;
});

test("HF_TOKEN opens a private model, and does not follow a redirect to another origin", async () => {
  await assert.rejects(modelPath("a/private", "config.json"), /HTTP 401.*set HF_TOKEN/);
  process.env.HF_TOKEN = "hf_wrong";
  await assert.rejects(modelPath("a/private", "config.json"), /HTTP 401: HF_TOKEN is not valid/);
  process.env.HF_TOKEN = "hf_right\n";
  for (const name of ["config.json", "large"])
    assert.equal(readFileSync(await modelPath("a/private", name), "utf8"), CONTENT);
  assert.deepEqual(new Set(requests.filter((line) => line.startsWith("store"))), new Set(["store undefined"]));
});

test("a refusal is told from a network failure, and leaves no file", async () => {
  const causes = {
    gated: /HTTP 403.*accept its terms/,
    busy: /HTTP 429: too many requests; try again in 42 seconds/,
    late: /HTTP 429/,
    down: /check the network/,
    cut: /check the network/,
    short: /ended after 1 of 8 bytes/,
  };
  for (const [model, cause] of Object.entries(causes)) {
    await assert.rejects(modelFiles(`a/${model}`)("config.json"), ({ message }) => {
      assert.match(message, cause);
      return message.includes("HTTP") !== message.includes("network");
    });
    const kept = join(MODEL_CACHE, "a", model);
    assert.deepEqual(existsSync(kept) ? readdirSync(kept) : [], []);
  }
});

test("a model in the cache needs no network, even for the files that it lacks", async () => {
  const files = modelFiles("a/open");
  const statuses = async () => [(await files("absent.json")).status, (await files("config.json")).status];
  assert.deepEqual(await statuses(), [404, 200]);
  requests.length = 0;
  assert.deepEqual(await statuses(), [404, 200]);
  assert.deepEqual(requests, []);
  await assert.rejects(files("../private/config.json"), /outside/);
});
