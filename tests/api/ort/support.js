// smolder-tensor/ort on the build under test, ONNX Runtime Web as its oracle, and small models for both.
import "../../support/lib.js";
import * as ort from "smolder-tensor/ort";
import { requirePeer } from "../../../bench/lib/peers.js";
import { encodeModel } from "../../../bench/peers/onnx-writer.js";

export { encodeModel, ort };

export const oracle = requirePeer("onnxruntime-web");
oracle.env.wasm.numThreads = 1;
oracle.env.logLevel = "fatal";

export const WIDTH = 2048;

/** Appends rows to a cache, as a decoder does. One row is too large to be copied out at once. */
export const DECODER = encodeModel({
  inputs: { past: { shape: ["before", WIDTH] }, rows: { shape: ["count", WIDTH] } },
  outputs: { present: { shape: ["after", WIDTH] }, doubled: { shape: ["after", WIDTH] } },
  nodes: [
    { op: "Concat", inputs: ["past", "rows"], outputs: ["present"], attrs: { axis: 0 } },
    { op: "Add", inputs: ["present", "present"], outputs: ["doubled"] },
  ],
});

export const rowsOf = ({ Tensor }, count, value) =>
  new Tensor(new Float32Array(count * WIDTH).fill(value), [count, WIDTH]);

export const plain = ({ type, dims, size, location, data }) => ({ type, dims, size, location, data });
