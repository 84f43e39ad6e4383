// What the tests of generate/sketch.py's cases share.
import assert from "node:assert/strict";
import { distance } from "../catalogue/compare.js";
import { tensor } from "../support/lib.js";
import { assertGivesOutputs, valuesOf } from "./cases.js";

/** By the case's `error` or `slack` if it has one, and else by its tolerances. */
export function assertMatches(model, testCase) {
  const { error, slack } = testCase;
  if (!error && !slack) return assertGivesOutputs(model, testCase);
  assertGivesOutputs(model, testCase, (got, want, _, name) => {
    const wanted = tensor(valuesOf(want), { shape: want.shape, dtype: want.dtype });
    const found = error ? distance(got, wanted) : got.cast("int32").sub(wanted).abs().max().item();
    assert.ok(found <= (error ?? slack), `${name} is off by ${found}`);
  });
}
