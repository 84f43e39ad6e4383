import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { operators, pagePath, pageWith } from "./operator-table.js";

const all = await operators();

test("docs/onnx-operators.md is current; `node tests/onnx/operator-table.js` writes it", () => {
  assert.equal(readFileSync(pagePath, "utf8"), pageWith(all));
});

test("each version of a standard operator knows all of its attributes but those of strings", () => {
  const unknown = all.flatMap(({ id, isStandard, unknown }) =>
    isStandard ? [...unknown].map((name) => `${id}.${name}`) : [],
  );
  assert.deepEqual(
    unknown.filter((name) => !name.includes("string")),
    [],
  );
});
