import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const script = fileURLToPath(new URL("garbage.js", import.meta.url));

for (const [name, ...args] of [
  ["10 GB of 1 MB tensors", 1 << 18, 10],
  ["3 GB of 16 MB tensors", 1 << 22, 3],
  ["3 GB of tensors inside one scope", 1 << 18, 3, 1],
  ["a million small tensors and views", 4, 0.008],
]) {
  test(`a loop that frees nothing and makes ${name} peaks under 600 MB, with what is live intact`, () => {
    const peak = Number(execFileSync(process.execPath, [script, ...args], { encoding: "utf8" }));
    assert.ok(peak < 600, `the peak was ${peak} MB`);
  });
}
