// Cases that a script of generate/ makes with the onnx packages, kept in the cache, and how to check one.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { pythonWith } from "../../scripts/lib/python.js";
import { cacheDir, root, run } from "../../scripts/lib/run.js";
import { scope, tensor } from "../support/lib.js";

const folder = join(root, "tests/onnx/generate");

export const python = () => pythonWith("onnx-operators", join(folder, "requirements.txt"));

/** They are made again whenever a file of generate/ changes. */
export function generatedCases(script, ...args) {
  const hash = createHash("sha256").update([script, ...args].join());
  for (const name of readdirSync(folder).sort()) hash.update(readFileSync(join(folder, name)));
  const path = join(cacheDir, `onnx-cases-${hash.digest("hex").slice(0, 16)}.jsonl`);
  if (!existsSync(path)) {
    const partial = `${path}.${process.pid}`;
    run(python(), ["-B", join(folder, script), partial, ...args]);
    renameSync(partial, path);
  }
  return readFileSync(path, "utf8").trimEnd().split("\n").map(JSON.parse);
}

const ARRAYS = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  uint64: BigUint64Array,
  int64: BigInt64Array,
  float64: Float64Array,
};

export const bytesOf = (base64) => new Uint8Array(Buffer.from(base64, "base64"));
export const valuesOf = ({ dtype, data }) => new (ARRAYS[dtype] ?? Float32Array)(bytesOf(data).buffer);

export const feedsOf = ({ inputs }) =>
  Object.fromEntries(
    Object.entries(inputs).map(([name, input]) => [
      name,
      tensor(valuesOf(input), { shape: input.shape, dtype: input.dtype }),
    ]),
  );

/** NumPy's `assert_allclose`, except that integers must be equal. */
function assertAllClose(got, want, { rtol, atol }, name) {
  // The onnx package's own runner allows bfloat16 two units in the last place.
  const relative = want.dtype === "bfloat16" ? Math.max(rtol, 2 ** -6) : rtol;
  const values = got.data();
  for (const [i, wanted] of valuesOf(want).entries()) {
    if (values[i] === wanted || Object.is(values[i], wanted)) continue;
    const isReal = want.dtype.includes("float") && Number.isFinite(wanted);
    if (isReal && Math.abs(values[i] - wanted) <= atol + relative * Math.abs(wanted)) continue;
    assert.fail(`element ${i} of ${name} is ${values[i]}, not ${wanted}`);
  }
}

/** Runs a loaded model on a case's feeds. `checkValues` stands in for the comparison of an output's values. */
export function assertGivesOutputs(model, testCase, checkValues = assertAllClose) {
  scope(() => {
    const outputs = model.forward(feedsOf(testCase));
    for (const [name, want] of Object.entries(testCase.outputs)) {
      const got = outputs[name];
      assert.equal(`${name}: ${got.dtype} [${got.shape}]`, `${name}: ${want.dtype} [${want.shape}]`);
      checkValues(got, want, testCase, name);
    }
  });
}
