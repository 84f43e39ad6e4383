// What an app does with vad-web.
import { MicVAD, NonRealTimeVAD } from "@ricky0123/vad-web";

const RATE = 16000;
const ASSETS = "/vad/";

/** The spans of speech in a recording, in ms. */
export async function spansIn(samples) {
  const ortConfig = (ort) => Object.assign(ort.env.wasm, { wasmPaths: "/peer/" });
  const detector = await NonRealTimeVAD.new({ modelURL: `${ASSETS}silero_vad_legacy.onnx`, ortConfig });
  const spans = [];
  for await (const { start, end } of detector.run(samples, RATE)) spans.push([start, end]);
  return spans;
}

/** Plays a recording in place of a microphone, and gives the seconds of speech that are heard in it. */
export async function listenTo(samples, model) {
  const audioContext = new AudioContext();
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
  buffer.copyToChannel(samples, 0);
  const player = new AudioBufferSourceNode(audioContext, { buffer });
  const { stream } = player.connect(audioContext.createMediaStreamDestination());
  const { promise, resolve } = Promise.withResolvers();
  const sources = { baseAssetPath: ASSETS, audioContext, getStream: async () => stream };
  const detector = await MicVAD.new({ model, ...sources, onSpeechEnd: resolve });
  player.start();
  const heard = await promise;
  await detector.destroy();
  return heard.length / RATE;
}
