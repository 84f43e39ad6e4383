import { workloads } from "../../../../bench/lib/workloads.js";

export interface Workload {
  name: string;
  shapes: number[][];
  flops?: number;
}

const LABELS = {
  matmul_512: "matmul 512²",
  linear_128x384x1536: "linear, 128 rows",
  int8_128x384x1536: "int8, 128 rows",
  q4_1x2048x2048: "4-bit, 1 row",
  conv3x3_64x56: "conv2d 3×3",
  attention_128x32: "attention",
  maxpool2d: "maxPool2d",
  gelu_1m: "gelu",
  softmax_axis1: "softmax",
  layernorm_axis1: "layerNorm",
  transpose_1024: "transpose",
  sum_axis0: "sum",
};

const all: Workload[] = workloads(0);

/** A row's work is in operations where it has them, and else in input values. */
export const ROWS = Object.entries(LABELS).map(([name, label]) => {
  const workload = all.find((candidate) => candidate.name === name) as Workload;
  return { label, workload, work: workload.flops ?? workload.shapes[0].reduce((a, b) => a * b) };
});

export type Row = (typeof ROWS)[number];

export const LIBRARIES = [
  { id: "smolder", name: "smolder-tensor", npm: "" },
  { id: "ort", name: "ONNX Runtime Web", npm: "onnxruntime-web" },
  { id: "tfjs", name: "TensorFlow.js", npm: "@tensorflow/tfjs-backend-wasm" },
  { id: "jaxjs", name: "jax-js", npm: "@jax-js/jax" },
  { id: "numpyts", name: "numpy-ts", npm: "numpy-ts" },
].map((library, index) => ({ ...library, color: `series-${index + 1}` }));

export type Library = (typeof LIBRARIES)[number];

/** A library's attempts at each row so far. */
export interface Results {
  library: Library;
  threads?: number;
  attempts: Record<string, { ms?: number; error?: string }[]>;
}

/** Of the attempts whose answer was right. */
export function bestMs({ attempts }: Results, { label }: Row): number | undefined {
  const times = attempts[label]?.flatMap(({ ms }) => ms ?? []);
  return times?.length ? Math.min(...times) : undefined;
}

/** It has the op, but gave no right answer. */
export const hasFailed = (result: Results, row: Row): boolean =>
  result.attempts[row.label]?.length > 0 && bestMs(result, row) === undefined;

/** The fastest peer's time over ours. Against only some of the chosen peers it would flatter, so then there is none. */
export function ratioOf([ours, ...peers]: Results[], row: Row): number | undefined {
  if (peers.some((peer) => !peer.attempts[row.label] || hasFailed(peer, row))) return undefined;
  const times = peers.flatMap((peer) => bestMs(peer, row) ?? []);
  const ms = ours && bestMs(ours, row);
  return ms && times.length > 0 ? Math.min(...times) / ms : undefined;
}
