import * as transformers from "@huggingface/transformers";
import ort from "onnxruntime-web";
import * as all from "onnxruntime-web/all";
import { runPipeline } from "./pipelines.js";
import { listenTo, spansIn } from "./voice.js";

const speech = async () => new Float32Array(await (await fetch("/models/speech.f32")).arrayBuffer());

globalThis.app = {
  env: ort.env,
  isOneRuntime: all.Tensor === ort.Tensor && transformers.env.backends.onnx.wasm === ort.env.wasm,
  pipeline: async (name) => runPipeline(transformers, name, "/models/", await speech()),
  spans: async () => spansIn(await speech()),
  listen: async (model) => listenTo(await speech(), model),
};
