import { test } from "node:test";
import { tryBadArguments } from "../support/bad-arguments.js";
import { seeded } from "../support/check.js";
import * as lib from "../support/lib.js";

test("awkward arguments give a result or a typed error", () => tryBadArguments(lib, { perOp: 60, next: seeded(1) }));
