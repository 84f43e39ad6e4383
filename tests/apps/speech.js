// A recording for the tests, which the catalogue's Piper voice speaks.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { init, tensor } from "smolder-tensor";
import { loadOnnx } from "smolder-tensor/onnx";
import { modelPath } from "../../examples/hub.ts";
import { modelFolder } from "../catalogue/folder.js";

export const SPOKEN = "thank you very much for coming this morning";
const PHONEMES = "θˈæŋk juː vˈɛɹi mˈʌtʃ fɔːɹ kˈʌmɪŋ ðɪs mˈɔːɹnɪŋ.";
const VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json";
const RATE = 16000;

/** Samples at 16 kHz, with a second of silence before the speech and two after it. */
export async function speak() {
  await init({ threads: 1 });
  const { phoneme_id_map: idsOf, audio } = JSON.parse(readFileSync(await modelPath("rhasspy/piper-voices", VOICE)));
  const ids = [...`^${PHONEMES}`].flatMap((phoneme) => [...idsOf[phoneme], ...idsOf._]).concat(idsOf.$);
  const piper = await loadOnnx(join(modelFolder("piper"), "model.onnx"));
  const int64 = (values) => tensor(values, { dtype: "int64" });
  const { output } = piper.forward({
    input: int64([ids]),
    input_lengths: int64([ids.length]),
    scales: tensor([0, 1, 0]),
  });
  const wave = output.data();
  const step = audio.sample_rate / RATE;
  const sampleAt = (_, i) => {
    const place = (i - RATE) * step;
    const [before = 0, after = 0] = [wave[Math.floor(place)], wave[Math.floor(place) + 1]];
    return before + (after - before) * (place - Math.floor(place));
  };
  return Float32Array.from({ length: 3 * RATE + wave.length / step }, sampleAt);
}
