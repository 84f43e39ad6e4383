import * as lib from "smolder-tensor";
import { expect, test } from "vitest";
import { failuresOf } from "../conformance/case.mjs";

await lib.init();

const urls = import.meta.glob("../conformance/cases/*.jsonl", { query: "?url", import: "default", eager: true });

test.each(Object.keys(urls))("%s", async (path) => {
  const lines = (await (await fetch(urls[path])).text()).trim().split("\n");
  expect(
    failuresOf(
      lib,
      lines.map((line) => JSON.parse(line)),
    ).slice(0, 5),
  ).toEqual([]);
});
