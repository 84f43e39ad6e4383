// Each pass fires on its patterns and on nothing that only looks like them, and changes no result or gradient.
import assert from "node:assert/strict";
import { test } from "node:test";
import { loadOnnx } from "smolder-tensor/onnx";
import { distance } from "../catalogue/compare.js";
import { grad, profile, scope, tensor } from "../support/lib.js";
import { bytesOf, feedsOf } from "./cases.js";
import { generated } from "./python.js";
import { assertMatches } from "./sketches.js";

const lossOf = (outputs) =>
  Object.values(outputs)
    .map((output) => output.sin().sum())
    .reduce((a, b) => a.add(b));

/** For the float feeds and the parameters. */
function gradientsOf(model, testCase) {
  const feeds = feedsOf(testCase);
  const floats = Object.fromEntries(Object.entries(feeds).filter(([, feed]) => feed.dtype === "float32"));
  const loss = (inputs) => lossOf(model.forward({ ...feeds, ...inputs }));
  const ofParameters = grad((parameters) => model.withParameters(parameters, () => loss(floats)))(model.parameters());
  return { ...grad(loss)(floats), ...ofParameters };
}

const cases = generated("pattern_cases.py");

test("a steady signal has PyTorch's phase", async () => {
  const model = await loadOnnx(bytesOf(cases.find(({ name }) => name === "a phase").model));
  const [phase] = Object.values(model.forward({ [model.inputs[0].name]: tensor([Array(8).fill([-1, 0])]) }));
  assert.deepEqual(phase.toArray(), [[Math.fround(Math.PI), ...Array(7).fill(0)]]);
});

for (const testCase of cases) {
  const load = (settings) => loadOnnx(bytesOf(testCase.model), settings);

  test(testCase.name, async () => {
    const model = await load();
    for (const pass of testCase.fires) assert.ok(model.appliedPasses.includes(pass), `${pass} did not fire`);
    const { ops } = scope(() => profile(() => void model.forward(feedsOf(testCase))));
    const countOf = (kind) => ops.find(({ name }) => name === kind)?.calls ?? 0;
    assert.deepEqual(
      Object.fromEntries(Object.keys(testCase.left).map((kind) => [kind, countOf(kind)])),
      testCase.left,
    );
    assertMatches(model, testCase);
    for (const skipPasses of [true, ...testCase.fires.map((pass) => [pass])])
      assertMatches(await load({ skipPasses }), testCase);
  });

  if (testCase.hasNoGradient) continue;
  test(`${testCase.name}, trained`, async () => {
    const [fused, plain] = [await load({ trainable: true }), await load({ trainable: true, skipPasses: true })];
    assertMatches(fused, testCase);
    scope(() => {
      const [got, want] = [gradientsOf(fused, testCase), gradientsOf(plain, testCase)];
      assert.deepEqual(Object.keys(got), Object.keys(want));
      for (const name in want) assert.ok(distance(got[name], want[name]) < 1e-4, `the gradient of ${name} differs`);
    });
  });
}
