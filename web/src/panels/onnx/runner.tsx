import { useEffect, useState } from "preact/hooks";
import type { ValueInfo } from "smolder-tensor/onnx";
import type { Engine } from "../../lib/engine.js";
import { duration } from "../../lib/format.js";
import { useResult, useStopWhenLeft, useTask } from "../../lib/task.js";
import { alone } from "../../lib/turns.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Card } from "../../ui/parts.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { TensorView } from "../../ui/tensor-view.js";
import { type Choices, usualSizes } from "./defaults.js";
import { Comparison, type Run, TimeByOp } from "./results.js";
import type { Source } from "./shared.js";
import { Inputs, Outputs } from "./signature.js";

interface Props {
  engine: Engine<"onnx">;
  source: Source;
  inputs: readonly ValueInfo[];
  outputs: readonly ValueInfo[];
  isOpen: boolean;
}

/** Runs a model that has opened, at first on the usual inputs. */
export function Runner({ engine, source, inputs, outputs, isOpen }: Props) {
  const [choices, setChoices] = useState<Choices>(() => ({ sizes: usualSizes(inputs), values: {}, files: [] }));
  const [given, setGiven] = useState<string[]>([]);
  const [task, reading] = [useTask(choices), useTask(choices)];
  const [run, setRun] = useResult<Run>(choices);

  const start = () =>
    task.start((signal, report) => {
      setRun(undefined);
      return alone(engine, signal, report, async () => {
        report("Running");
        engine.endOn(signal);
        setRun(await engine.call(signal, (api) => api.run(source, choices)));
      });
    });
  useEffect(() => void (isOpen && start()), []);
  useStopWhenLeft(task, isOpen);

  function takeFiles(...files: File[]) {
    task.stop();
    reading.start(async (signal) => {
      setGiven(await engine.call(signal, (api) => api.inputsIn(source, files)));
      setChoices({ ...choices, files });
    });
  }

  return (
    <div class="pair top">
      <div class="stack">
        <Card title="Inputs" note="Type a number for all values, or a nested list">
          <Inputs inputs={inputs} given={given} choices={choices} onChange={setChoices} />
          <FileDrop label="Choose an .npy, .npz or .safetensors file" multiple onFile={takeFiles} />
          <Failure task={reading} />
          <div class="row">
            <RunButton task={task} onRun={start}>
              Run
            </RunButton>
            {given.length > 0 && (
              <button type="button" onClick={() => takeFiles()}>
                Forget the input files
              </button>
            )}
            <Status task={task}>{run && `Ran in ${duration(run.ms)}.`}</Status>
          </div>
          <Failure task={task} />
          {task.hasFailed && (
            <p class="note">A file does not say all that its inputs must be. Try other sizes or values.</p>
          )}
        </Card>
        <Card
          title="Outputs"
          note={run && run.previews.length < run.outputCount && `The values of ${run.previews.length} are shown`}
        >
          <Outputs outputs={outputs} />
          {run?.previews.map((preview) => (
            <TensorView key={preview.name} {...preview} />
          ))}
        </Card>
      </div>
      {run && (
        <div class="stack">
          <TimeByOp run={run} />
          <Comparison
            source={source}
            run={run}
            isOpen={isOpen}
            getValues={(signal) => engine.call(signal, (api) => api.lastValues())}
          />
        </div>
      )}
    </div>
  );
}
