// Valid calls with one argument swapped for an awkward one. Each must give a result or a TensorError.
import assert from "node:assert/strict";
import { buildArgs, invoke, isTensorSpec, replaceAt } from "../conformance/run.mjs";
import { at, calls, outputsOf, pathsIn, someOfEach } from "./calls.js";
import { sizeOf } from "./check.js";

const DTYPES = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32 float64".split(" ");
const NUMBERS = [
  0,
  1,
  2,
  3,
  7,
  -1,
  -2,
  0.5,
  NaN,
  Infinity,
  -Infinity,
  2 ** 31 - 1,
  -(2 ** 31),
  2 ** 31,
  2 ** 30 + 1,
  1e300,
];
const OTHERS = [
  null,
  "a",
  true,
  [],
  [[]],
  [0, 0],
  [2 ** 31 - 1, 2],
  [-1],
  {},
  { unknown: 1 },
  5n,
  Symbol("a"),
  () => 1,
];
const SCHEMES = [
  {},
  { bits: 4 },
  { dim: 0, mode: "affine" },
  { dim: -1 },
  { blockSize: 2 },
  { bits: 4, blockSize: 32 },
];

export function tryBadArguments(lib, { perOp, next }) {
  const pick = (list) => list[Math.floor(next() * list.length)];
  const otherTensor = (spec, original) => {
    const reshaped = (shape) => lib.ones(shape, { dtype: spec.dtype });
    const dim = Math.floor(next() * spec.shape.length);
    const withSize = (size) => reshaped(spec.shape.map((own, i) => (i === dim ? size : own)));
    return pick([
      () => original.cast(pick(DTYPES)),
      () => withSize(pick([0, 0, 1, 2, 5])),
      () => reshaped([1, ...spec.shape].slice(0, 8)),
      () => reshaped(spec.shape.slice(1)),
      () => reshaped([]),
      () => reshaped([]).expand(spec.shape),
      () => original.flip(),
      () => lib.full(spec.shape, pick(NUMBERS)).cast(spec.dtype),
      () => lib.ones(spec.shape).quantize(spec.shape.length > 0 ? pick(SCHEMES) : {}),
    ])();
  };
  const attempt = (entry) => {
    const path = pick(pathsIn(entry.args, true));
    const spec = at(entry.args, path);
    const valid = buildArgs(lib, entry.args);
    const isSelf = `${path}` === "0" && isTensorSpec(spec);
    const swapsTensor = isTensorSpec(spec) && (isSelf || next() < 0.8);
    const value = swapsTensor ? otherTensor(spec, at(valid, path)) : pick(next() < 0.75 ? NUMBERS : OTHERS);
    const args = replaceAt(valid, path, value);
    const isSmall = (tensor) => sizeOf(tensor.shape) < 1e5;
    try {
      const outputs = outputsOf(invoke(lib, entry, args));
      for (const output of outputs.filter(isSmall)) output.data();
      if (args[0]?.dtype?.includes("float") && outputs[0]?.dtype.includes("float") && isSmall(outputs[0])) {
        lib
          .grad((x) => outputsOf(invoke(lib, entry, args.with(0, x)))[0].sum())(args[0])
          .data();
      }
    } catch (error) {
      const shown = swapsTensor ? `${value.dtype}[${value.shape}]` : String(value);
      assert.ok(error instanceof lib.TensorError, `${entry.name} with ${shown} at ${path}: ${error.stack ?? error}`);
    }
  };
  const before = lib.memory();
  for (const entry of someOfEach(calls, 20)) {
    for (let left = Math.ceil(perOp / 20); left > 0; left--) lib.scope(() => attempt(entry));
  }
  assert.ok(lib.memory().bytes <= before.bytes);
}
