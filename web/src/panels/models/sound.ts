// Sound from a file or the microphone, as the speech model takes it.
import { megabytes } from "../../lib/format.js";
import { Problem } from "../../lib/problem.js";

export const SAMPLE_RATE = 16_000;
/** The model hears 30 seconds at a time. */
export const WINDOW_SAMPLES = 30 * SAMPLE_RATE;

/** A browser decodes a whole file at once. */
const MOST_BYTES = 30e6;

/** The mean of the channels. */
export async function samplesOf(file: File): Promise<Float32Array> {
  if (file.size > MOST_BYTES)
    throw new Problem(`“${file.name}” is too long. Choose a file of up to ${megabytes(MOST_BYTES)}.`);
  const sound = await new OfflineAudioContext(1, 1, SAMPLE_RATE).decodeAudioData(await file.arrayBuffer()).catch(() => {
    throw new Problem(`“${file.name}” is not sound that this browser can read. Try a WAV or MP3 file.`);
  });
  const channels = Array.from({ length: sound.numberOfChannels }, (_, channel) => sound.getChannelData(channel));
  return channels[0].map((_, at) => channels.reduce((sum, channel) => sum + channel[at], 0) / channels.length);
}

/** Records until the signal is aborted. */
export async function record(signal: AbortSignal, onStart: () => void): Promise<File> {
  const stream = await navigator.mediaDevices?.getUserMedia({ audio: true }).catch(() => undefined);
  if (!stream) throw new Problem("There is no microphone that this page may use. Allow one, or choose a file.");
  try {
    signal.throwIfAborted();
    const recorder = new MediaRecorder(stream);
    recorder.start();
    onStart();
    signal.addEventListener("abort", () => recorder.stop());
    const { data } = await new Promise<BlobEvent>((resolve) => recorder.addEventListener("dataavailable", resolve));
    return new File([data], "Your recording");
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}
