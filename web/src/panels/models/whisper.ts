// Whisper, from the two ONNX files that Optimum exports. Each token is the likeliest one.
import { hannWindow, melFilterBank, scope, type Tensor, tensor, zeros } from "smolder-tensor";
import { loadOnnx, type OnnxModel } from "smolder-tensor/onnx";
import { type ModelFiles, readJson } from "../../../../examples/models/files.js";
import { SAMPLE_RATE, WINDOW_SAMPLES } from "./sound.js";

const [FRAME, HOP, MELS] = [400, 160, 80];
/** Where the model is surer than this that nobody speaks, it would only make words up. */
const NO_SPEECH = 0.8;

interface Config {
  decoder_start_token_id: number;
  eos_token_id: number;
  no_timestamps_token_id: number;
  max_length: number;
  lang_to_id: Record<string, number>;
  task_to_id: { transcribe: number };
  suppress_tokens: number[];
}

function logMel(samples: Float32Array): Tensor {
  const padded = tensor(samples).pad([[0, WINDOW_SAMPLES - samples.length]]);
  const power = padded
    .stft(FRAME, { hopLength: HOP, window: hannWindow(FRAME) })
    .square()
    .sum(-1);
  const filters = melFilterBank(FRAME / 2 + 1, MELS, SAMPLE_RATE, { melScale: "slaney", norm: "slaney" });
  const levels = filters
    .transpose()
    .matmul(power.slice(null, [0, -1]))
    .maximum(1e-10)
    .log10();
  return levels.maximum(levels.max().sub(8)).add(4).div(4).unsqueeze(0);
}

export class Whisper {
  private constructor(
    private readonly config: Config,
    private readonly encoder: OnnxModel,
    private readonly decoder: OnnxModel,
  ) {}

  static async load(files: ModelFiles): Promise<Whisper> {
    const model = async (name: string) => loadOnnx(await files(`onnx/${name}.onnx`));
    const config = await readJson<Config>(files, "generation_config.json");
    return new Whisper(config, await model("encoder_model"), await model("decoder_model_merged_quantized"));
  }

  /** The tokens of up to one window of sound, in the language that is spoken. */
  *transcribe(samples: Float32Array): Generator<number> {
    const { config, encoder, decoder } = this;
    const end = config.eos_token_id;
    const feeds: Record<string, Tensor> = {
      encoder_hidden_states: scope(() => encoder.forward({ input_features: logMel(samples) }).last_hidden_state),
    };
    const caches = decoder.inputs.filter(({ name }) => name.startsWith("past_key_values"));
    for (const { name, shape = [] } of caches) feeds[name] = zeros([1, Number(shape[1]), 0, Number(shape[3])]);

    /** Gives the logits of the next token. The first step also makes the keys and values of the sound. */
    function step(token: number, isFirst = false): Tensor {
      const outputs = decoder.forward({
        ...feeds,
        input_ids: tensor(Int32Array.of(token), { shape: [1, 1] }),
        use_cache_branch: tensor([!isFirst]),
      });
      for (const { name } of caches) {
        if (!isFirst && name.includes("encoder")) continue;
        feeds[name].dispose();
        feeds[name] = outputs[name.replace("past_key_values", "present")].keep();
      }
      return outputs.logits.flatten();
    }
    const likeliest = (logits: Tensor, tokens: number[]) =>
      tokens[
        logits
          .indexSelect(0, tensor(Int32Array.from(tokens)))
          .argmax(0)
          .item()
      ];

    try {
      const language = scope(() => {
        const logits = step(config.decoder_start_token_id, true);
        const isSilent =
          logits
            .softmax()
            .slice(config.no_timestamps_token_id - 1)
            .item() > NO_SPEECH;
        return isSilent ? undefined : likeliest(logits, Object.values(config.lang_to_id));
      });
      if (language === undefined) return;
      for (const token of [language, config.task_to_id.transcribe]) scope(() => void step(token));
      const suppressed = new Set(config.suppress_tokens);
      const allowed = Array.from({ length: end + 1 }, (_, token) => token).filter((token) => !suppressed.has(token));
      let token = config.no_timestamps_token_id;
      for (let count = 0; count < config.max_length / 2; count++) {
        token = scope(() => likeliest(step(token), allowed));
        if (token === end) return;
        yield token;
      }
    } finally {
      for (const feed of Object.values(feeds)) feed.dispose();
    }
  }
}
