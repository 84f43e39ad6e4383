import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { modelFiles } from "../../examples/hub.ts";
import { MINILM_REPO, MiniLM } from "../../examples/models/minilm.ts";
import { memory, scope } from "../support/lib.js";
import { expectedOf, unpack } from "./support.js";

const { texts, embeddings } = expectedOf("minilm");

for (const [precision, least] of [
  ["float", 0.9999],
  ["int8", 0.99],
]) {
  test(`MiniLM in ${precision} is within cosine ${least} of the reference, and frees all that it made`, async (t) => {
    const before = memory().tensors;
    const model = await MiniLM.load(modelFiles(MINILM_REPO), { precision });
    const cosines = scope(() => model.embed(texts).toArray()).map((row, index) =>
      unpack(embeddings[index]).reduce((sum, value, i) => sum + value * row[i], 0),
    );
    t.diagnostic(`least cosine ${Math.min(...cosines)}`);
    for (const cosine of cosines) assert.ok(cosine >= least && cosine < 1.0001, `cosine ${cosine}`);
    assert.deepEqual(
      scope(() => model.embed([]).shape),
      [0, 384],
    );
    model.dispose();
    assert.equal(memory().tensors, before);
  });
}

test("search.ts ranks a file as Windows saves it, and refuses to guess an encoding", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "smolder-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const text = "\ufeffTaxes are due in July.\r\n\r\n  The café serves espresso. \r\nDogs need walks.";
  const search = (encoding) => {
    writeFileSync(join(folder, "notes.txt"), text, encoding);
    const command = ["--import=tsx", "examples/search.ts", join(folder, "notes.txt"), "where to get coffee"];
    return promisify(execFile)(process.execPath, command, { cwd: new URL("../..", import.meta.url) });
  };
  assert.match((await search("utf8")).stdout, /^0\.\d{3} {2}line 3: The café serves espresso\.\n.*\n.*\n$/);
  await assert.rejects(search("utf16le"), { code: 1, stderr: /--encoding/ });
});
