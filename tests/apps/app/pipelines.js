// What an app does with transformers.js. It runs anywhere, and knows nothing of the runtime below.

const SENTENCES = ["A dog runs along the beach.", "A puppy is running by the sea.", "Interest rates rose again."];

/** As large as the model's own resize makes it, since Node and browsers resample in different ways. */
function stripes(RawImage) {
  const side = 256;
  const pixel = (_, i) => (Math.sin(((i / 3) % side) / 3 + Math.floor(i / 3 / side) / 7) > 0 ? 240 : 20 * (i % 3));
  return new RawImage(Uint8ClampedArray.from({ length: side * side * 3 }, pixel), side, side, 3);
}

const embed = async (extract) => (await extract(SENTENCES, { pooling: "mean", normalize: true })).tolist();

async function chat(generate) {
  const messages = [{ role: "user", content: "What is the capital of France?" }];
  const [{ generated_text }] = await generate(messages, { max_new_tokens: 8, do_sample: false });
  return generated_text.at(-1).content;
}

/** A task, its model and dtype, and what is done with its pipeline. */
const USES = {
  embeddings: ["feature-extraction", "minilm", "fp32", embed],
  quantizedEmbeddings: ["feature-extraction", "minilm", "q8", embed],
  sentiments: ["text-classification", "sst2", "q8", (classify) => classify(["I loved it.", "What a dreadful film."])],
  classes: ["image-classification", "resnet", "fp32", (classify, { RawImage }) => classify(stripes(RawImage))],
  transcript: [
    "automatic-speech-recognition",
    "whisper",
    { encoder_model: "fp32", decoder_model_merged: "q8" },
    async (transcribe, _, speech) => (await transcribe(speech, { language: "en" })).text,
  ],
  reply: ["text-generation", "smollm2", "fp32", chat],
  quantizedReply: ["text-generation", "smollm2", "q4", chat],
};

export const NAMES = Object.keys(USES);

/** `models` is the path or URL of a folder, and `speech` has samples at 16 kHz. */
export async function runPipeline(transformers, name, models, speech) {
  const { env, pipeline } = transformers;
  Object.assign(env, {
    localModelPath: models,
    allowLocalModels: true,
    allowRemoteModels: false,
    useBrowserCache: false,
  });
  const [task, model, dtype, use] = USES[name];
  const loaded = await pipeline(task, model, { dtype });
  const outcome = await use(loaded, transformers, speech);
  await loaded.dispose();
  return outcome;
}
