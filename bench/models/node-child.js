// One trial's process.
import { basename, dirname, join } from "node:path";
import { MODEL_CACHE, modelFiles } from "../../examples/hub.ts";
import { requirePeer } from "../lib/peers.js";
import { runTrial } from "./trial.js";

const host = {
  file: (path) => modelFiles(dirname(join(MODEL_CACHE, path)))(basename(path)),
  ort: () => requirePeer("onnxruntime-web"),
};

process.once("message", async (job) => process.send(await runTrial(job, host), () => process.exit()));
