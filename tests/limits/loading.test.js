import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { saveNpy, saveNpz, saveSafetensors } from "smolder-tensor/io";
import { scope, zeros } from "../support/lib.js";

test("a load keeps every tensor in the heap, and peaks within 10% or 16 MB of their size", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "smolder-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const layers = () => Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`layer${i}`, zeros([1000, 1000])]));
  const files = {
    "layers.safetensors": () => saveSafetensors(layers()),
    "quantized.safetensors": () =>
      saveSafetensors({ a: zeros([8000, 5000], { dtype: "float16" }).quantize({ dim: 0 }) }),
    "one.npy": () => saveNpy(zeros([4000, 4000])),
    "layers.npz": () => saveNpz({ a: zeros([3000, 3000]), b: zeros([3000, 3000]) }),
  };
  for (const [name, save] of Object.entries(files)) {
    const path = join(folder, name);
    writeFileSync(path, scope(save));
    const script = fileURLToPath(new URL("../files/peak.js", import.meta.url));
    const { grown, resident, total } = JSON.parse(execFileSync(process.execPath, [script, path]));
    assert.ok(resident >= total, `${name}: ${resident} of ${total} bytes are in the heap`);
    assert.ok(grown < total + Math.max(0.1 * total, 16 << 20), `${name}: grew by ${grown} for ${total} bytes`);
  }
});
