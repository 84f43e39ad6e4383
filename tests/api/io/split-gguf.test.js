// A model in three files, as the gguf library splits it.
import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { loadGguf } from "smolder-tensor/io";
import { assertRefused, expected, fixture, fixturePath, summaries } from "../../files/support.js";
import { ArgumentError } from "../../support/lib.js";
import { listen } from "../../support/listen.js";

const nameOf = (number) => `a b+c%-0000${number}-of-00003.gguf`;
const [first, second, third] = [1, 2, 3].map((number) => fixture(`split/${nameOf(number)}`));
const path = fixturePath(`split/${nameOf(1)}`);

const origin = await listen((request, response, url) => {
  if (url.search !== "?key=1" || request.headers.authorization !== "yes") response.writeHead(401).end();
  else response.end(fixture(`split${decodeURIComponent(url.pathname)}`));
});

test("a split model loads from its first file", async () => {
  for (const [source, settings] of [
    [path],
    [pathToFileURL(path)],
    [`${origin}/${encodeURI(nameOf(1))}?key=1`, { headers: { authorization: "yes" } }],
    [new Blob([first]), { parts: [second, new Blob([third])] }],
  ]) {
    const steps = [];
    const { tensors, metadata } = await loadGguf(source, { ...settings, onProgress: (step) => steps.push(step) });
    assert.deepEqual(summaries(tensors), expected().split);
    assert.equal(metadata["general.architecture"], "test");
    assert.equal(steps.at(-1).loaded, steps.at(-1).total);
  }
  assert.deepEqual(Object.keys((await loadGguf(third)).tensors), ["int8"]);
});

test("a split model is never loaded in part by mistake", async (t) => {
  await assertRefused(() => loadGguf(first), /first of a model's 3 files.*`parts`/);
  await assertRefused(() => loadGguf(first, { parts: [second] }), /followed by 2 more/);
  await assertRefused(() => loadGguf(first, { parts: [third, second] }), /not file 2 of this model's 3/);
  await assertRefused(() => loadGguf(first, { parts: [second, fixture("all.gguf")] }), /not file 3/);
  await assert.rejects(loadGguf(first, { parts: second }), ArgumentError);

  const folder = mkdtempSync(join(tmpdir(), "smolder-"));
  t.after(() => rmSync(folder, { recursive: true }));
  for (const number of [1, 2]) copyFileSync(fixturePath(`split/${nameOf(number)}`), join(folder, nameOf(number)));
  await assertRefused(() => loadGguf(join(folder, nameOf(1))), /00003-of-00003.gguf: cannot be read: ENOENT/);
  copyFileSync(path, join(folder, "renamed.gguf"));
  await assertRefused(() => loadGguf(join(folder, "renamed.gguf")), /ending in -00001-of-00003.gguf/);
});
