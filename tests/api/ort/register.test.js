import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { encodeModel } from "../../../bench/peers/onnx-writer.js";
import { root } from "../../../scripts/lib/run.js";

const MODEL = encodeModel({
  inputs: { x: { dtype: "int32" } },
  outputs: { y: {} },
  nodes: [{ op: "Neg", inputs: ["x"], outputs: ["y"] }],
});

/** Its feed is cast, which must work without the main entry. */
const PROGRAM = `
  import { createRequire } from "node:module";
  import ort from "onnxruntime-web";
  import { Tensor } from "onnxruntime-web/webgpu";
  const require = createRequire(process.cwd() + "/");
  const others = [await import("onnxruntime-node"), require("onnxruntime-node"), require("onnxruntime-web/wasm")];
  ort.env.wasm.numThreads = 3;
  const session = await ort.InferenceSession.create(Uint8Array.of(${MODEL}));
  const { y } = await session.run({ x: new Tensor("int64", [2]) });
  const { features } = await import("smolder-tensor");
  console.log(JSON.stringify([y.data[0], features().threads, others.every(({ env }) => env === ort.env)]));`;

test("with the register entry, each of ONNX Runtime's names is this package, by import or require", () => {
  const args = ["--import", "smolder-tensor/ort/register", "--input-type=module", "--eval", PROGRAM];
  assert.deepEqual(JSON.parse(execFileSync(process.execPath, args, { cwd: root })), [-2, 3, true]);
});
