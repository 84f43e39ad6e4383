import { test } from "node:test";
import { seeded } from "../support/check.js";
import { runFusionPrograms, runLeakingPrograms } from "../support/fusion-program.js";
import * as lib from "../support/lib.js";
import { runRandomProgram } from "../support/random-program.js";
import { core } from "./core.js";

test("a random program gives the reference's values while its tensors leave the heap and return", () => {
  runRandomProgram(lib, { calls: 5000, next: seeded(2), squeeze: () => core.reclaim() });
});

test("deferred ops give the same bits while they leave the heap and return", () => {
  runFusionPrograms(lib, { count: 24, next: seeded(4), squeeze: () => core.reclaim() });
});

test("so do the results of a program that frees nothing", () => {
  runLeakingPrograms(lib, { count: 12, next: seeded(6), squeeze: () => core.reclaim() });
});
