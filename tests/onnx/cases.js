// Feeding a model the inputs of a case that generate/encoding.py wrote, and checking its outputs.
import assert from "node:assert/strict";
import { scope, tensor } from "../support/lib.js";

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

const feedOf = (input) =>
  Array.isArray(input) ? input.map(feedOf) : tensor(valuesOf(input), { shape: input.shape, dtype: input.dtype });

export const feedsOf = ({ inputs }) =>
  Object.fromEntries(Object.entries(inputs).flatMap(([name, input]) => (input ? [[name, feedOf(input)]] : [])));

/** NumPy's `assert_allclose`, except that integers must be equal. */
export function assertAllClose(got, want, { rtol, atol }, name) {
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
  const check = (got, want, name) => {
    if (want === null) return assert.equal(got, undefined, name);
    if (Array.isArray(want)) {
      assert.equal(got.length, want.length, name);
      for (const [i, item] of want.entries()) check(got[i], item, `${name}[${i}]`);
      return;
    }
    assert.equal(`${name}: ${got.dtype} [${got.shape}]`, `${name}: ${want.dtype} [${want.shape}]`);
    checkValues(got, want, testCase, name);
  };
  scope(() => {
    const outputs = model.forward(feedsOf(testCase));
    for (const [name, want] of Object.entries(testCase.outputs)) check(outputs[name], want, name);
  });
}
