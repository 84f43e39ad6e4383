// One test for each file of cases. run.mjs tells more about a failure.
import assert from "node:assert/strict";
import { basename } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import * as lib from "../support/lib.js";
import { failuresOf, findCaseFiles, readCases } from "./run.mjs";

for (const file of findCaseFiles([fileURLToPath(new URL("cases", import.meta.url))])) {
  const cases = readCases(file);
  test(`the ${cases.length} conformance cases of ${basename(file)}`, () => {
    const failures = failuresOf(lib, cases);
    assert.ok(failures.length === 0, `${failures.length} failed:\n${failures.slice(0, 5).join("\n")}`);
  });
}
