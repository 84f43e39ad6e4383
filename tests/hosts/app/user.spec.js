import * as lib from "smolder-tensor";
import { expect, test } from "vitest";
import { compute } from "./compute.js";

test("computes", async () => {
  expect(await compute(lib, { threads: 2 })).toEqual({ isRight: true, threads: 2 });
});
