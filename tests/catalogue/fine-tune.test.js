// Runs examples/fine-tune beside its PyTorch twin, on made-up data.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { stripedImages, stripedLabels } from "../support/idx.js";
import { cataloguePython } from "./folder.js";

const example = (name) => fileURLToPath(new URL(`../../examples/fine-tune/${name}`, import.meta.url));
const STEPS = 12;

test("fine-tuning an exported ResNet-18 gives PyTorch's losses", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "smolder-fine-tune-"));
  t.after(() => rmSync(folder, { recursive: true }));
  for (const part of ["train", "t10k"]) {
    writeFileSync(join(folder, `${part}-images-idx3-ubyte.gz`), stripedImages);
    writeFileSync(join(folder, `${part}-labels-idx1-ubyte.gz`), stripedLabels);
  }
  const lossesOf = (program, ...args) => {
    const printed = execFileSync(program, [...args, join(folder, "model.onnx"), folder, "--steps", String(STEPS)]);
    return [...String(printed).matchAll(/loss (\S+)/g)].map(([, loss]) => Number(loss));
  };
  const want = lossesOf(cataloguePython(), "-B", "-W", "ignore", example("reference.py"));
  const got = lossesOf(process.execPath, "--import=tsx", example("train.ts"));
  assert.deepEqual([got.length, want.length], [STEPS, STEPS]);
  assert.ok(
    got.every((loss, step) => Math.abs(loss - want[step]) < 1e-3),
    `${got} against ${want}`,
  );
  assert.ok(got.at(-1) < got[0] - 0.1, `nothing was learned: ${got}`);
});
