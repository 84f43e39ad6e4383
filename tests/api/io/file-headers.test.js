// Private files: where headers and a URL's query go, and where they do not.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadSafetensors } from "smolder-tensor/io";
import { assertRefused, expected, fixture, LOADERS, loaderOf, summaries } from "../../files/support.js";
import { ArgumentError } from "../../support/lib.js";
import { listen } from "../../support/listen.js";

const { loaded } = expected();
const INDEX = "sharded.index.json";
const headers = { Authorization: "Bearer secret", "X-Api-Key": "secret" };

const nameOf = (url) => decodeURIComponent(url.pathname.split("/").at(-1));
const secretsOf = (request) => [request.headers.authorization, request.headers["x-api-key"]].filter(Boolean);

/** Another origin, such as a store of large files. It notes the secrets that reach it. */
const leaked = [];
const store = await listen((request, response, url) => {
  leaked.push(...secretsOf(request), ...url.searchParams.values());
  if (url.pathname.startsWith("/back/")) response.writeHead(302, { location: `${home}/private/${nameOf(url)}` }).end();
  else if (url.pathname.startsWith("/locked/"))
    response.writeHead(nameOf(url) === INDEX ? 200 : 401).end(fixture(INDEX));
  else response.end(fixture(nameOf(url)));
});

const home = await listen((request, response, url) => {
  const [, folder, file] = url.pathname.split("/");
  const isAllowed = folder === "signed" ? url.search === "?token=a%2Fb" : secretsOf(request).length === 2;
  const location = {
    moved: `/private/${file}`,
    stored: `${store}/${file}`,
    locked: `${store}/locked/${file}`,
    back: `${store}/back/${file}`,
    loop: url.pathname,
    inline: "data:,x",
  }[folder];
  if (!isAllowed) response.writeHead(401).end();
  else if (location) response.writeHead(307, { location }).end();
  else response.end(fixture(nameOf(url)));
});

test("every loader sends headers, in each form that fetch takes", async () => {
  for (const name of ["all.gguf", "stored.npz", "version1.npy", INDEX]) {
    for (const form of [headers, new Headers(headers), Object.entries(headers)]) {
      assert.deepEqual(summaries(await loaderOf(name)(`${home}/private/${name}`, { headers: form })), loaded[name]);
    }
    await assertRefused(() => loaderOf(name)(`${home}/private/${name}`), /HTTP 401.*`headers`/);
  }
  const response = await fetch(`${home}/private/${INDEX}`, { headers });
  assert.deepEqual(summaries(await LOADERS.safetensors(response, { headers })), loaded[INDEX]);
});

test("shards are fetched with the index's query", async () => {
  const url = `${home}/signed/${INDEX}?token=a%2Fb#part`;
  for (const source of [url, new URL(url), await fetch(url)]) {
    assert.deepEqual(summaries(await LOADERS.safetensors(source)), loaded[INDEX]);
  }
});

test("headers follow a redirect within the origin, and never leave it", async () => {
  for (const folder of ["moved", "stored"]) {
    const tensors = await LOADERS.safetensors(`${home}/${folder}/${INDEX}?key=secret`, { headers });
    assert.deepEqual(summaries(tensors), loaded[INDEX]);
  }
  await assertRefused(() => loadSafetensors(`${home}/back/${INDEX}`, { headers }), /HTTP 401/);
  await assertRefused(() => loadSafetensors(`${home}/loop/${INDEX}`, { headers }), /more than 20 times/);
  await assertRefused(() => loadSafetensors(`${home}/inline/${INDEX}`, { headers }), /to a data: URL/);
  assert.deepEqual(leaked, []);

  const redirected = await fetch(`${home}/locked/${INDEX}`, { headers });
  leaked.length = 0; // That was the caller's own request.
  await assertRefused(() => loadSafetensors(redirected, { headers }), /HTTP 401.*give its URL/);
  assert.deepEqual(leaked, []);
});

test("a bad header, or a password in a URL, is refused without being shown", async () => {
  await assertRefused(() => loadSafetensors(`${home.replace("//", "//me:secret@")}/a`), /^(?!.*secret).*password/);
  await assert.rejects(
    loadSafetensors(`${home}/private/${INDEX}`, { headers: { Authorization: "sec\nret" } }),
    (error) => error instanceof ArgumentError && !error.message.includes("sec"),
  );
});
