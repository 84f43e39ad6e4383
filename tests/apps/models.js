// Folders as transformers.js wants them: the catalogue's ONNX files, with their repositories' settings and tokenizers.
import { existsSync, linkSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { MODEL_CACHE, modelPath } from "../../examples/hub.ts";
import { modelFolder } from "../catalogue/folder.js";

export const APP_MODELS = join(MODEL_CACHE, "apps");

const TOKENIZER = ["tokenizer.json", "tokenizer_config.json"];
const GENERATOR = ["config.json", "generation_config.json", ...TOKENIZER];

/** `files` lists names by repository, and `onnx` has the catalogue's name for each ONNX file. */
const FOLDERS = {
  minilm: {
    files: { "sentence-transformers/all-MiniLM-L6-v2": ["config.json", ...TOKENIZER] },
    onnx: { model: "minilm", model_quantized: "minilm-int8" },
  },
  sst2: {
    files: {
      "distilbert/distilbert-base-uncased-finetuned-sst-2-english": ["config.json"],
      // The vocabulary is the same, and the model's own settings name no special tokens.
      "sentence-transformers/all-MiniLM-L6-v2": TOKENIZER,
    },
    onnx: { model_quantized: "distilbert-sst2-int8" },
  },
  resnet: {
    files: { "microsoft/resnet-50": ["config.json"] },
    // The repository's own file gives the size in a form that transformers.js no longer reads.
    preprocessor: {
      image_processor_type: "ConvNextImageProcessor",
      size: { shortest_edge: 224 },
      crop_pct: 0.875,
      resample: 3,
      do_resize: true,
      do_normalize: true,
      image_mean: [0.485, 0.456, 0.406],
      image_std: [0.229, 0.224, 0.225],
    },
    onnx: { model: "resnet50-pixel-values" },
  },
  whisper: {
    files: { "openai/whisper-tiny": [...GENERATOR, "preprocessor_config.json"] },
    onnx: { encoder_model: "whisper-encoder", decoder_model_merged_quantized: "whisper-decoder-int8" },
  },
  smollm2: {
    files: { "HuggingFaceTB/SmolLM2-135M-Instruct": GENERATOR },
    onnx: { model: "smollm2", model_q4: "smollm2-int4" },
  },
  distilgpt2: { files: { "distilbert/distilgpt2": GENERATOR }, onnx: { model: "distilgpt2" } },
};

/** Makes the folder of that name in APP_MODELS, out of links. */
export async function appModel(name) {
  const link = async (file, find) => {
    const path = join(APP_MODELS, name, file);
    mkdirSync(dirname(path), { recursive: true });
    if (!existsSync(path)) linkSync(await find(), path);
  };
  const { files, onnx, preprocessor } = FOLDERS[name];
  for (const [repository, names] of Object.entries(files))
    for (const file of names) await link(file, () => modelPath(repository, file));
  for (const [stem, model] of Object.entries(onnx))
    await link(`onnx/${stem}.onnx`, () => join(modelFolder(model), "model.onnx"));
  if (preprocessor) writeFileSync(join(APP_MODELS, name, "preprocessor_config.json"), JSON.stringify(preprocessor));
}
