// Runs every code sample. docs/development.md has the convention.
import assert from "node:assert/strict";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mock, test } from "node:test";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { transform } from "esbuild";
import * as io from "smolder-tensor/io";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { root } from "../../scripts/lib/run.js";
import * as lib from "../support/lib.js";
import { literalMatcher } from "./literal.js";
import { samples, withChecks } from "./samples.js";

Object.assign(globalThis, lib, io, {
  nn,
  optim,
  checkValue: (got, claim) =>
    assert.ok(literalMatcher(claim)(got), `got ${inspect(got, { depth: 8 })}, but the sample says ${claim}`),
  checkThrows: (run, name) => assert.rejects(run, { name }),
});

// Inside the package, so that samples can import it by name. It also takes the files that they write.
const folder = join(root, "build", "samples");
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });
process.chdir(folder);
mock.method(console, "log", () => {});

async function run(name, code) {
  const path = join(folder, `${name.replace(/\W/g, "-")}.js`);
  writeFileSync(path, (await transform(withChecks(code), { loader: "ts", target: "node20" })).code);
  lib.manualSeed(0);
  await import(pathToFileURL(path));
}

for (const { place, tag, code } of samples()) {
  test(place, async (t) => {
    if (tag !== "no-run") return run(place, code);
    withChecks(code);
    t.skip("only parsed");
  });
}

test("a sample that makes a false claim fails", async () => {
  const claims = [
    "1 / 3; // 0.334",
    "3.4; // 3",
    "[1, 2]; // [1]",
    "new Int8Array(1); // Int32Array [0]",
    "ones([1]); // throws ShapeError",
  ];
  for (const [index, code] of claims.entries())
    await assert.rejects(run(`false-${index}`, code), assert.AssertionError, code);
});
