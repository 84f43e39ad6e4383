import { useEffect, useState } from "preact/hooks";
import { Engine } from "../../lib/engine.js";
import { duration } from "../../lib/format.js";
import { useResult, useStopWhenLeft, useTask } from "../../lib/task.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { WHISPER } from "./catalog.js";
import { ModelCard } from "./model-card.js";
import { record, SAMPLE_RATE, samplesOf, WINDOW_SAMPLES } from "./sound.js";

const engine = new Engine("transcribe");

function Listener({ sound, onSound, isOpen }: { sound?: File; onSound: (sound: File) => void; isOpen: boolean }) {
  const [task, recording] = [useTask(sound), useTask()];
  const [text, setText] = useResult<string>(sound);
  const [summary, setSummary] = useResult<string>(sound);
  useStopWhenLeft(recording, isOpen);

  const listen = () =>
    recording.start(async (signal, report) => onSound(await record(signal, () => report("Recording"))));

  const run = (file: File) =>
    task.start(async (signal, report) => {
      const samples = await samplesOf(file);
      const start = performance.now();
      let heard = "";
      for (let at = 0; at < samples.length; at += WINDOW_SAMPLES) {
        report("Listening", at / samples.length);
        await engine.call(signal, (api) => api.begin(samples.slice(at, at + WINDOW_SAMPLES)));
        for (let piece: string | undefined = ""; piece !== undefined; ) {
          heard += piece;
          setText(heard.trimStart());
          piece = await engine.call(signal, (api) => api.next());
        }
      }
      const [length, time] = [(1000 * samples.length) / SAMPLE_RATE, performance.now() - start].map(duration);
      setSummary(heard ? `Transcribed ${length} in ${time}.` : "No speech was heard.");
    });
  useEffect(() => void (sound && run(sound)), [sound]);

  return (
    <div class="pair">
      <div class="stack">
        <FileDrop label="Choose a sound file" accept="audio/*,video/*" onFile={onSound} />
        <div class="row">
          <RunButton task={recording} onRun={listen}>
            Record
          </RunButton>
          {recording.isRunning && <Status task={recording} />}
        </div>
        <Failure task={recording} />
        <Failure task={task} />
      </div>
      <div class="stack">
        <p class="reply" role="log" aria-label="Transcript" aria-busy={task.isRunning}>
          {text}
        </p>
        {sound && (
          <div class="row">
            <RunButton task={task} onRun={() => run(sound)}>
              Transcribe again
            </RunButton>
            <Status task={task}>{summary && `${sound.name}: ${summary}`}</Status>
          </div>
        )}
      </div>
    </div>
  );
}

export function Transcribe({ isOpen }: { isOpen: boolean }) {
  const [sound, setSound] = useState<File>();
  return (
    <ModelCard
      title="Speech recognition"
      about="Turn a sound file or your own voice into text. The model is two ONNX files, which loadOnnx runs as they are."
      model={WHISPER}
      engine={engine}
      load={(blobs, signal) => engine.call(signal, (api) => api.load(blobs))}
    >
      <Listener sound={sound} onSound={setSound} isOpen={isOpen} />
    </ModelCard>
  );
}
