// One contestant's process.
import { resolveObjectURL } from "node:buffer";
import fs from "node:fs";
import { Worker as Thread } from "node:worker_threads";
import { contestant } from "./contestant.js";
import { requirePeer } from "./peers.js";

/** As much of a browser's Worker as jax-js needs to use threads in Node. */
class Worker {
  constructor(url) {
    const prelude = `const { parentPort } = require("node:worker_threads");
      globalThis.self = globalThis;
      self.postMessage = (data) => parentPort.postMessage(data);
      parentPort.on("message", (data) => self.onmessage({ data }));`;
    const start = (source) =>
      new Thread(prelude + source, { eval: true }).on("message", (data) => this.onmessage({ data }));
    this.thread = resolveObjectURL(url).text().then(start);
  }

  postMessage(data) {
    this.thread.then((thread) => thread.postMessage(data));
  }
}

/** What `print` writes to standard output. */
function printedBy(print) {
  const { writeSync } = fs;
  let printed = "";
  fs.writeSync = (_descriptor, chunk) => {
    printed += chunk;
    return chunk.length;
  };
  try {
    print();
  } finally {
    fs.writeSync = writeSync;
  }
  return printed;
}

async function load(name) {
  // In Node, ONNX Runtime's main entry is the wasm one.
  return requirePeer(name === "onnxruntime-web/wasm" ? "onnxruntime-web" : name);
}

const ready = contestant({ load, printedBy, Worker }, JSON.parse(process.argv[2]));
process.on("message", async (workload) => process.send(await (await ready)(workload)));
process.on("disconnect", () => process.exit());
