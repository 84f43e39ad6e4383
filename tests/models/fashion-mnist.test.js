// Runs the Fashion-MNIST example as a user does: on made-up data from a local server, and on the real data
// where Debian's dataset-fashion-mnist is installed or SMOLDER_FASHION_MNIST names its folder.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { stripedImages as images, stripedLabels as labels } from "../support/idx.js";

const REAL_DATA = process.env.SMOLDER_FASHION_MNIST ?? "/usr/share/datasets/fashion-mnist";
/** What reference.py prints with its default seed, in PyTorch 2.10. */
const PYTORCH_ACCURACY = 91.45;

const program = fileURLToPath(new URL("../../examples/fashion-mnist/train.ts", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "smolder-fashion-"));
after(() => rmSync(folder, { recursive: true }));

/** The accuracies that it prints: trained, reloaded, and in int8. */
async function run(data) {
  const args = ["--import=tsx", program, "--data", data, "--out", join(folder, "model.safetensors")];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    env: { ...process.env, SMOLDER_CACHE: folder },
  });
  return [...stdout.matchAll(/([\d.]+)% test accuracy/g)].map(([, percent]) => Number(percent));
}

test("it downloads its data once, and learns it", async (t) => {
  let requests = 0;
  const server = createServer(({ url }, response) => {
    requests++;
    response.end(url.includes("images") ? images : labels);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  for (let count = 0; count < 2; count++) assert.deepEqual(await run(url), [100, 100, 100]);
  assert.equal(requests, 4);
});

test("it says which file is missing or damaged", async () => {
  const name = "train-images-idx3-ubyte.gz";
  await assert.rejects(run(folder), { code: 1, stderr: new RegExp(`Name a folder that holds ${name}`) });
  for (const [bytes, problem] of [
    [images.subarray(0, 100), "is not a whole gzip file"],
    [labels, "is not an IDX file"],
  ]) {
    writeFileSync(join(folder, name), bytes);
    await assert.rejects(run(folder), { code: 1, stderr: new RegExp(`${name} ${problem}`) });
  }
});

const skip = !process.env.SMOLDER_TEST_ALL && "--all installs the data, and runs this";
test("on the real data it is within a point of PyTorch, and int8 loses under half a point", { skip }, async () => {
  const [trained, reloaded, int8] = await run(REAL_DATA);
  assert.ok(trained >= PYTORCH_ACCURACY - 1, `${trained}%`);
  assert.equal(reloaded, trained);
  assert.ok(int8 > trained - 0.5, `from ${trained}% to ${int8}%`);
});
