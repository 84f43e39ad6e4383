// Files that we save. `node saved.js FOLDER` writes them, for generate.py to read with the formats' libraries.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadGguf, loadNpz, loadSafetensors, saveNpy, saveNpz, saveSafetensors } from "smolder-tensor/io";
import { sample } from "../support/check.js";
import { fixture } from "./support.js";

/** One of each kind of quantization, GGUF's included. */
export async function quantizedTensors() {
  const { tensors } = await loadGguf(fixture("all.gguf"));
  const entries = Object.entries(tensors).filter(([, t]) => t.quantization);
  for (const bits of [8, 4]) {
    for (const mode of ["symmetric", "affine"]) {
      for (const groups of [{}, { dim: 0 }, { dim: 2 }, { blockSize: 4 }, { dim: 1, blockSize: 2 }]) {
        const scheme = { bits, mode, ...groups };
        entries.push([JSON.stringify(scheme), sample([3, 5, 7], entries.length).quantize(scheme)]);
      }
    }
  }
  entries.push(["Q4_K transposed", tensors.Q4_K.transpose()]);
  return Object.fromEntries(entries);
}

export async function savedFiles() {
  const { tensors } = await loadSafetensors(fixture("all.safetensors"));
  const arrays = await loadNpz(fixture("stored.npz"));
  const withFloats = Object.entries(await quantizedTensors()).flatMap(([name, t]) => [
    [name, t],
    [`${name} as floats`, t.dequantize()],
  ]);
  return {
    "all.safetensors": saveSafetensors(tensors, { metadata: { note: "é" } }),
    "nothing.safetensors": saveSafetensors({}),
    "quantized.safetensors": saveSafetensors(Object.fromEntries(withFloats)),
    "tied.safetensors": saveSafetensors({ embedding: tensors.float32, head: tensors.float32 }),
    "stored.npz": saveNpz(arrays),
    "deflated.npz": saveNpz(arrays, { compress: true }),
    ...Object.fromEntries(["fortran", "scalar", "empty"].map((name) => [`${name}.npy`, saveNpy(arrays[name])])),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [name, bytes] of Object.entries(await savedFiles())) writeFileSync(join(process.argv[2], name), bytes);
}
