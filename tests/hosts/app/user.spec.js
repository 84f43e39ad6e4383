import * as lib from "smolder-tensor";
import { expect, test } from "vitest";
import { compute } from "./compute.js";

test("computes", async () => {
  expect(await compute(lib, { threads: 2 })).toEqual({ isRight: true, threads: 2 });
});

test("compares tensors by their values", () => {
  expect(lib.tensor([1, 2])).toEqual(lib.tensor([1, 2]));
  expect(lib.tensor([1, 2])).not.toEqual(lib.tensor([1, 3]));
  expect({ x: lib.tensor([1]) }).not.toStrictEqual({ x: lib.tensor([[1]]) });
  expect({ x: lib.tensor([1]) }).not.toMatchObject({ x: lib.tensor([2]) });
});
