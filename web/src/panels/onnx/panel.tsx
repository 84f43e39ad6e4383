import { useState } from "preact/hooks";
import { Engine } from "../../lib/engine.js";
import { fileSize } from "../../lib/format.js";
import { type Report, useTask } from "../../lib/task.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Card, Intro } from "../../ui/parts.js";
import { Failure, onSingleClick, Status } from "../../ui/status.js";
import type { Opening } from "./jobs.js";
import { Runner } from "./runner.js";
import { SAMPLES } from "./samples.js";
import type { Source } from "./shared.js";

const engine = new Engine("onnx");

type Opened = Opening & { source: Source };
type GetFiles = (signal: AbortSignal, report: Report) => Promise<File[]>;

function summaryOf({ source: { file, others }, signature }: Opened): string {
  const bytes = others.reduce((sum, { size }) => sum + size, file.size);
  const { opsets, producerName } = signature?.metadata ?? {};
  const opset = opsets?.[""];
  return [file.name, fileSize(bytes), opset && `opset ${opset}`, producerName].filter(Boolean).join(" · ");
}

export function YourModel({ isOpen }: { isOpen: boolean }) {
  const task = useTask();
  const [opened, setOpened] = useState<Opened>();
  const [retry, setRetry] = useState<() => void>();

  function choose(getFiles: GetFiles) {
    setRetry(() => () => choose(getFiles));
    task.start(async (signal, report) => {
      setOpened(undefined);
      const files = await getFiles(signal, report);
      const file = files.find(({ name }) => /\.onnx$/i.test(name)) ?? files[0];
      const source = { id: Math.random(), file, others: files.filter((other) => other !== file) };
      report(`Opening ${file.name}`);
      // The last model's run has then been stopped, and its memory is given back.
      await new Promise(requestAnimationFrame);
      await engine.renew(signal);
      setOpened({ source, ...(await engine.call(signal, (api) => api.open(source))) });
    });
  }

  return (
    <>
      <Intro title="Your model">
        Run an ONNX file, see where its time goes, and compare with ONNX Runtime Web. Nothing is uploaded.
      </Intro>
      <div class="stack">
        <Card title="Model" note={opened && summaryOf(opened)}>
          <FileDrop label="Choose an .onnx file" multiple onFile={(...files) => choose(async () => files)} />
          <div class="row">
            <fieldset class="chips">
              <legend>Or a sample</legend>
              {SAMPLES.map(([name, get]) => (
                <button
                  key={name}
                  type="button"
                  onClick={onSingleClick(() => choose(async (...job) => [await get(...job)]))}
                >
                  {name}
                </button>
              ))}
            </fieldset>
            {task.isRunning && (
              <button type="button" class="stop" onClick={onSingleClick(task.stop)}>
                Stop
              </button>
            )}
            {(task.isRunning || task.state.phase === "stopped") && <Status task={task} />}
          </div>
          <Failure task={task} onRetry={retry} />
          {opened?.missing && (
            <div class="notice failure missing" role="alert">
              <p>“{opened.source.file.name}” needs ops that smolder-tensor does not have:</p>
              <ul>
                {opened.missing.map((op) => (
                  <li key={op}>{op}</li>
                ))}
              </ul>
            </div>
          )}
          {!opened && (
            <p class="note">
              If the weights are in other files, choose them together with the model. The first two samples have random
              weights; MiniLM comes from Hugging Face.
            </p>
          )}
        </Card>
        {opened?.signature && (
          <Runner key={opened.source.id} engine={engine} isOpen={isOpen} source={opened.source} {...opened.signature} />
        )}
      </div>
    </>
  );
}
