// PyTorch's answers, which generate.py wrote.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { loadSafetensors } from "smolder-tensor/io";
import { assertClose } from "../support/check.js";

const read = (name) => readFileSync(new URL(name, import.meta.url));
const { tensors } = await loadSafetensors(read("expected.safetensors"));
const cases = read("cases.jsonl").toString().trim().split("\n").map(JSON.parse);

export const casesOf = (wanted) => cases.filter(({ kind }) => kind === wanted);

/** The tensors under a prefix, by the rest of their names. */
export const under = (prefix) =>
  Object.fromEntries(
    Object.entries(tensors).flatMap(([name, tensor]) =>
      name.startsWith(`${prefix}/`) ? [[name.slice(prefix.length + 1), tensor]] : [],
    ),
  );

export function assertSameTensors(got, want, tolerance = 0) {
  assert.deepEqual(Object.keys(got).sort(), Object.keys(want).sort());
  for (const name of Object.keys(want)) assertClose(got[name], want[name], tolerance, name);
}
