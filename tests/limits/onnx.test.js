import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { loadOnnx } from "smolder-tensor/onnx";
import { memory, ones } from "../support/lib.js";
import { encodeModel, floats, node } from "../support/onnx.js";

/** Each layer leaves ones as they are. */
function layers(count, width) {
  const weight = { data: new Float32Array(width * width).fill(0.5 / width), shape: [width, width] };
  const places = Array.from({ length: count }, (_, i) => i);
  return encodeModel({
    inputs: { v0: { shape: [1, width] } },
    constants: { two: floats(Array(width).fill(2)), ...Object.fromEntries(places.map((i) => [`w${i}`, weight])) },
    nodes: places.flatMap((i) => [node(`p${i} = MatMul v${i} w${i}`), node(`v${i + 1} = Mul p${i} two`)]),
    outputs: [`v${count}`],
  });
}

const meanOf = (model) =>
  Object.values(model.forward({ v0: ones(model.inputs[0].shape) }))[0]
    .mean()
    .item();

test("models that nobody disposes of leave the heap, and one that is still held comes back", async () => {
  for (const [bytes, count] of [
    [layers(8, 512), 50],
    [layers(500, 2), 220],
  ]) {
    const kept = await loadOnnx(bytes);
    meanOf(kept);
    for (let i = 0; i < count; i++) assert.equal(meanOf(await loadOnnx(bytes, { trainable: i % 2 === 0 })), 1);
    assert.ok(memory().heapBytes < 250e6, `the heap has ${memory().heapBytes} bytes`);
    assert.equal(meanOf(kept), 1);
  }
});

test("a synchronous loop of runs that frees nothing stays flat", async () => {
  const model = await loadOnnx(encodeModel({ inputs: ["x"], nodes: [node("y = Neg x")], outputs: ["y"] }));
  let x = ones([1 << 20]);
  for (let i = 0; i < 300; i++) x = model.forward({ x }).y;
  assert.deepEqual([x.mean().item(), memory().heapBytes < 250e6], [1, true]);
});

test("a load peaks within a quarter of its weights, though passes rewrite them", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "smolder-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "layers.onnx");
  const bytes = layers(40, 1024);
  writeFileSync(path, bytes);
  const script = `import { init } from "smolder-tensor";
    import { loadOnnx } from "smolder-tensor/onnx";
    await init({ threads: 1 });
    const before = process.memoryUsage.rss();
    const { appliedPasses } = await loadOnnx(process.argv[1]);
    console.log(JSON.stringify([1024 * process.resourceUsage().maxRSS - before, appliedPasses]));`;
  const cwd = fileURLToPath(new URL(".", import.meta.url));
  // A child's peak starts at its parent's size, unless a shell stands between them.
  const command = ["-c", '"$@"; exit', "sh", process.execPath, "--input-type=module", "--eval", script, path];
  const [grown, passes] = JSON.parse(execFileSync("sh", command, { cwd }));
  assert.ok(passes.includes("foldChannelwise"));
  assert.ok(grown < 1.25 * bytes.length, `it grew by ${grown} for ${bytes.length} bytes`);
});
