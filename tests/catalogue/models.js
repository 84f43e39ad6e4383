// The catalogue of real ONNX models, which the tests and the benchmark share. This module runs anywhere;
// folder.js makes the files, in Node.

/**
 * @typedef {object} Model
 * @property {string} name Its recipe is in make/recipes.py.
 * @property {"text" | "language" | "vision" | "mobile" | "audio"} kind
 * @property {"float32" | "float16" | "quantized"} precision
 * @property {boolean} isHeldOut No pass or kernel is tuned on it, so it shows how other models will fare.
 */

/** @type {(kind: Model["kind"], precision: Model["precision"], names: string[], heldOut?: string[]) => Model[]} */
const group = (kind, precision, names, heldOut = []) =>
  [...names, ...heldOut].map((name) => ({ name, kind, precision, isHeldOut: heldOut.includes(name) }));

export const MODELS = [
  ...group("text", "float32", ["minilm", "minilm-optimized", "magika"], ["t5-encoder"]),
  ...group("text", "float16", ["minilm-float16"]),
  ...group("text", "quantized", ["minilm-int8", "minilm-optimized-int8"]),
  ...group("language", "float32", ["smollm2", "whisper-decoder", "distilgpt2"]),
  ...group("language", "quantized", ["smollm2-int4", "whisper-decoder-int8"]),
  ...group("vision", "float32", ["resnet50", "vit", "detr"], ["convnext", "dinov2"]),
  ...group("vision", "float32", ["resnet50-dynamo", "vit-dynamo", "detr-dynamo"]),
  ...group("vision", "quantized", ["resnet50-qdq"]),
  ...group(
    "mobile",
    "float32",
    ["mobilenet-v2", "mobilenet-v3", "ocr-detector", "ocr-reader"],
    ["efficientnet-b0", "shufflenet"],
  ),
  ...group("mobile", "quantized", ["mobilenet-v2-qlinear"]),
  ...group("audio", "float32", ["silero-vad", "piper", "whisper-encoder", "basic-pitch"], ["wav2vec2"]),
  ...group("audio", "quantized", ["kokoro-int8"]),
];

/**
 * The files of a model's two cases, which differ in shape. Each is a safetensors file of feeds ("in/NAME") and of
 * native ONNX Runtime's outputs ("out/NAME"): see make/cases.py. The first is the one to time.
 */
export const CASES = ["case0.safetensors", "case1.safetensors"];

/**
 * @template T
 * @param {Record<string, T>} tensors Those of a case's file.
 */
export function splitCase(tensors) {
  const under = (/** @type {string} */ prefix) =>
    Object.fromEntries(
      Object.entries(tensors)
        .filter(([name]) => name.startsWith(prefix))
        .map(([name, tensor]) => [name.slice(prefix.length), tensor]),
    );
  return { feeds: under("in/"), expected: under("out/"), nudged: Object.values(under("nudged/")) };
}
