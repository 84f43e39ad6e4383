// Valid calls of every op: the conformance cases, and a few for what those leave out.
import { fileURLToPath } from "node:url";
import { findCaseFiles, isObject, isTensorSpec, readCases } from "../conformance/run.mjs";
import { seeded, sizeOf } from "./check.js";

const next = seeded(0);
const floats = (...shape) => ({
  dtype: "float32",
  shape,
  data: Array.from({ length: sizeOf(shape) }, () => 2 * next() - 1),
});
const integers = (shape, data) => ({ dtype: "int32", shape, data });
const call = (op, ...args) => ({ name: `${op}(${args[0].shape ?? ""})`, op, args, grad: { wrt: [[0]] } });

const EXTRA = [
  call("split", floats(5, 2), 2),
  call("chunk", floats(5, 2), 2),
  call("unbind", floats(3, 2)),
  {
    ...call("meshgrid", [floats(2), floats(3)]),
    grad: {
      wrt: [
        [0, 0],
        [0, 1],
      ],
    },
  },
  call("adaptiveMaxPool3d", floats(1, 1, 3, 4, 3), 2),
  call("ctcLoss", floats(6, 2, 4), integers([2, 2], [1, 1, 3, 2]), integers([2], [6, 4]), integers([2], [2, 1])),
  ...[true, false].map((upper) => ({
    ...call("solveTriangular", { ...floats(2, 2), data: [2, 0.5, -0.3, 3] }, floats(2, 3), { upper }),
    grad: { wrt: [[0], [1]] },
  })),
  call("slogdet", floats(2, 3, 3)),
  ...[
    call("bincount", integers([3], [2, 0, 2]), { weights: floats(3) }),
    call("histogram", floats(9), 3, { weights: { ...floats(9), data: [1, 2, 3, 1, 2, 3, 1, 2, 3] }, density: true }),
  ].map((entry) => ({ ...entry, grad: { wrt: [[entry.args.length - 1, "weights"]] } })),
  call("dropout", floats(3, 4), 0.5),
  call("unfold", floats(9), 0, 4, 1),
  ...["lu", "qr", "svd"].flatMap((op) => [call(op, floats(3, 3)), call(op, floats(4, 2)), call(op, floats(2, 2, 3))]),
  { ...call("eigh", floats(3, 3)), isSymmetric: true },
];

export const calls = [
  ...findCaseFiles([fileURLToPath(new URL("../conformance/cases", import.meta.url))]).flatMap(readCases),
  ...EXTRA,
]
  .filter((entry) => !entry.error)
  .map((entry) => (entry.op === "cholesky" ? { ...entry, isSymmetric: true } : entry));

/** The path to each tensor, and with `all` to each other value too. */
export function pathsIn(value, all = false) {
  if (!isObject(value) || isTensorSpec(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => [
    ...(all || isTensorSpec(item) ? [[key]] : []),
    ...pathsIn(item, all).map((path) => [key, ...path]),
  ]);
}

export const at = (tree, path) => path.reduce((branch, key) => branch[key], tree);

/** At most `count` of each op's calls, spread over them. */
export function someOfEach(entries, count) {
  const byOp = new Map();
  for (const entry of entries) byOp.set(entry.op, [...(byOp.get(entry.op) ?? []), entry]);
  return [...byOp.values()].flatMap((group) => group.filter((_, i) => i % Math.ceil(group.length / count) === 0));
}

/** The tensors that a call gave. */
export const outputsOf = (result) =>
  result?.dispose ? [result] : isObject(result) ? Object.values(result).filter((item) => item?.dispose) : [];
