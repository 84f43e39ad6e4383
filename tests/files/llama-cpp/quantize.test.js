// Files as publishers make them, with llama.cpp's own tools, against what the gguf library reads from them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { condaEnvironment } from "../../../scripts/lib/conda.js";
import { pythonWith } from "../../../scripts/lib/python.js";
import { assertRefused, LOADERS, summaries } from "../support.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const tools = condaEnvironment(["llama.cpp=9222", "llama.cpp=*=cpu*"]);
const python = pythonWith("gguf", here("requirements.txt"));
const llama = (tool, ...args) => execFileSync(join(tools, "bin", `llama-${tool}`), args, { stdio: "pipe" });
const oracle = (...args) => execFileSync(python, [here("oracle.py"), ...args], { encoding: "utf8" });

const folder = mkdtempSync(join(tmpdir(), "smolder-"));
after(() => rmSync(folder, { recursive: true }));
oracle("make", join(folder, "float.gguf"));

function quantize(mix, ...options) {
  const path = join(folder, `${mix}.gguf`);
  llama("quantize", ...options, join(folder, "float.gguf"), path, mix, "1");
  return path;
}

const MIXES = "Q2_K Q3_K_S Q3_K_M Q3_K_L Q4_0 Q4_1 Q4_K_S Q4_K_M Q5_0 Q5_1 Q5_K_M Q6_K Q8_0 IQ4_NL IQ4_XS TQ2_0";

for (const mix of [...MIXES.split(" "), "MXFP4_MOE"]) {
  test(`${mix} has exactly the library's values`, async () => {
    // That mix keeps its own type for experts, and this model has none.
    const path = quantize(mix, ...(mix === "MXFP4_MOE" ? ["--tensor-type", "ffn_up=mxfp4"] : []));
    const { tensors, types } = JSON.parse(oracle("read", path));
    assert.ok(
      types.some((type) => mix.startsWith(type)),
      `${types}`,
    );
    assert.deepEqual(summaries(await LOADERS.gguf(path)), tensors);
  });
}

test("a type that is not read is refused by name", async () => {
  await assertRefused(() => LOADERS.gguf(quantize("IQ3_S")), /has the type IQ3_S/);
});

test("a model that llama-gguf-split has cut, or merged again, loads whole", async () => {
  const whole = quantize("Q3_K_M");
  const { tensors } = JSON.parse(oracle("read", whole));
  for (const [stem, ...options] of [["even"], ["bare", "--no-tensor-first-split"]]) {
    llama("gguf-split", "--split-max-tensors", "6", ...options, whole, join(folder, stem));
    const first = join(
      folder,
      readdirSync(folder).find((name) => name.startsWith(`${stem}-00001`)),
    );
    assert.deepEqual(summaries(await LOADERS.gguf(first)), tensors);
    llama("gguf-split", "--merge", first, join(folder, `${stem}.gguf`));
    assert.deepEqual(summaries(await LOADERS.gguf(join(folder, `${stem}.gguf`))), tensors);
  }
});
