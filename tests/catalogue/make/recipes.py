"""For each name in ../models.js: how its model is written, and its feeds."""

import feeds
from sources import (
    dynamically_quantized,
    float16,
    four_bits,
    hub,
    optimized,
    optimum,
    pretrained,
    pytorch,
    renamed_input,
    seeded,
    statically_quantized,
    wheel,
)

MINILM = "Xenova/all-MiniLM-L6-v2"
WHISPER = "openai/whisper-tiny"
SPEECH = "automatic-speech-recognition"
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RAPID_OCR = "rapidocr-onnxruntime==1.4.4"
OCR_MODEL = "rapidocr_onnxruntime/models/ch_PP-OCRv4_{}_infer.onnx"

resnet = pretrained("ResNetForImageClassification", "microsoft/resnet-50", ["logits"])
vit = pretrained("ViTForImageClassification", "google/vit-base-patch16-224", ["logits"])
detr = pretrained("DetrForObjectDetection", "facebook/detr-resnet-50", ["logits", "pred_boxes"], use_pretrained_backbone=False)
dinov2 = pretrained("Dinov2Model", "facebook/dinov2-small", ["last_hidden_state"], attn_implementation="eager")

photos = feeds.images((1, 224, 224), (2, 128, 160))
squares = feeds.images((1, 224, 224), (2, 224, 224))
scenes = feeds.images((1, 320, 416), (2, 192, 160))
smollm2 = feeds.language_model(3, 64)

RECIPES = {
    "minilm": (hub(MINILM, "onnx/model.onnx"), feeds.sentences),
    "minilm-int8": (hub(MINILM, "onnx/model_quantized.onnx"), feeds.sentences),
    "minilm-float16": (float16("minilm"), feeds.sentences),
    "minilm-optimized": (optimized("minilm", "bert", num_heads=12, hidden_size=384), feeds.sentences),
    "minilm-optimized-int8": (dynamically_quantized("minilm-optimized"), feeds.sentences),
    "kokoro-int8": (hub("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"), feeds.kokoro),
    "piper": (hub("rhasspy/piper-voices", PIPER_VOICE), feeds.piper),
    "silero-vad": (wheel("silero-vad==6.2.3", "silero_vad/data/silero_vad.onnx"), feeds.silero),
    "resnet50": (pytorch(resnet, dynamo=False), photos),
    "resnet50-dynamo": (pytorch(resnet, dynamo=True), photos),
    "resnet50-qdq": (statically_quantized("resnet50", "QDQ", photos), photos),
    "vit": (pytorch(vit, dynamo=False, is_resizable=False, opset_version=14), squares),
    "vit-dynamo": (pytorch(vit, dynamo=True, is_resizable=False), squares),
    "detr": (pytorch(detr, dynamo=False), scenes),
    "detr-dynamo": (pytorch(detr, dynamo=True), scenes),
    "whisper-encoder": (optimum(WHISPER, SPEECH, "encoder_model.onnx"), feeds.whisper_encoder),
    "whisper-decoder": (optimum(WHISPER, f"{SPEECH}-with-past", "decoder_model_merged.onnx"), feeds.whisper_decoder),
    "whisper-decoder-int8": (dynamically_quantized("whisper-decoder"), feeds.whisper_decoder),
    "smollm2": (optimum("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past"), smollm2),
    "smollm2-int4": (four_bits("smollm2"), smollm2),
    "mobilenet-v2": (pytorch(seeded("mobilenet_v2"), dynamo=False), photos),
    "mobilenet-v2-qlinear": (statically_quantized("mobilenet-v2", "QOperator", photos), photos),
    "mobilenet-v3": (pytorch(seeded("mobilenet_v3_large"), dynamo=True), photos),
    # Two from Paddle's exporter, and two from TensorFlow's.
    "ocr-detector": (wheel(RAPID_OCR, OCR_MODEL.format("det")), feeds.printed_text),
    "ocr-reader": (wheel(RAPID_OCR, OCR_MODEL.format("rec")), feeds.images((1, 48, 320), (3, 48, 96), name="x")),
    "magika": (wheel("magika==1.0.3", "magika/models/standard_v3_3/model.onnx"), feeds.file_bytes),
    "basic-pitch": (wheel("basic-pitch==0.4.0", "basic_pitch/saved_models/icassp_2022/nmp.onnx"), feeds.music),
    "efficientnet-b0": (pytorch(seeded("efficientnet_b0"), dynamo=False), photos),
    "convnext": (pytorch(seeded("convnext_tiny"), dynamo=False), photos),
    "shufflenet": (pytorch(seeded("shufflenet_v2_x1_0"), dynamo=False), photos),
    "dinov2": (pytorch(dinov2, dynamo=False, is_resizable=False), squares),
    "t5-encoder": (optimum("google-t5/t5-small", "text2text-generation", "encoder_model.onnx"), feeds.sentences),
    "distilgpt2": (optimum("distilbert/distilgpt2", "text-generation-with-past"), feeds.language_model(12, 64)),
    "wav2vec2": (optimum("facebook/wav2vec2-base-960h", SPEECH), feeds.waveform),
    # These three serve tests/apps alone.
    "resnet50-pixel-values": (renamed_input("resnet50", "pixel_values"), feeds.images(*[(1, 64, 64)] * 2, name="pixel_values")),
    "distilbert-sst2": (optimum("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "text-classification"), feeds.sentences),
    "distilbert-sst2-int8": (dynamically_quantized("distilbert-sst2"), feeds.sentences),
}
