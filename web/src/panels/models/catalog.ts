import { hubFiles, type ModelFile } from "../../lib/downloads.js";

export interface Listing {
  name: string;
  files: ModelFile[];
}

export const MINILM: Listing = {
  name: "all-MiniLM-L6-v2",
  files: hubFiles("sentence-transformers/all-MiniLM-L6-v2", {
    "config.json": 612,
    "modules.json": 349,
    "1_Pooling/config.json": 190,
    "sentence_bert_config.json": 53,
    "config_sentence_transformers.json": 116,
    "tokenizer.json": 466_247,
    "tokenizer_config.json": 350,
    "model.safetensors": 90_868_376,
  }),
};

export const RESNET: Listing = {
  name: "ResNet-18",
  files: [
    ...hubFiles("microsoft/resnet-50", { "config.json": 69_556 }).map((file) => ({ ...file, name: "labels.json" })),
    ...hubFiles("timm/resnet18.a1_in1k", { "config.json": 755, "model.safetensors": 46_807_446 }),
  ],
};

export const SMOLLM: Listing = {
  name: "SmolLM2-135M-Instruct",
  files: hubFiles("HuggingFaceTB/SmolLM2-135M-Instruct", {
    "config.json": 861,
    "tokenizer.json": 2_104_556,
    "tokenizer_config.json": 3764,
    "model.safetensors": 269_060_552,
  }),
};

export const WHISPER: Listing = {
  name: "whisper-tiny",
  files: hubFiles("Xenova/whisper-tiny", {
    "generation_config.json": 3716,
    "tokenizer.json": 2_480_466,
    "onnx/encoder_model.onnx": 32_909_539,
    "onnx/decoder_model_merged_quantized.onnx": 30_727_765,
  }),
};
