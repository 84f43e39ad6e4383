import { useCallback, useEffect, useMemo, useState } from "preact/hooks";
import { Engine } from "../../lib/engine.js";
import { brief, count, duration, percent } from "../../lib/format.js";
import { useResult, useStopWhenLeft, useTask } from "../../lib/task.js";
import { Chart, type ChartSpec, titled } from "../../ui/chart.js";
import { Code } from "../../ui/code.js";
import { Choice, named, Select, Slider } from "../../ui/controls.js";
import { Card, Intro, Pixels, Stat } from "../../ui/parts.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { color } from "../../ui/theme.js";
import type { advance, begin, Settings } from "./jobs.js";

const engine = new Engine("training");

const STEPS = 600;
/** Far fewer than would fit, so that the eye can follow. */
const STEPS_PER_FRAME = 3;

const DATASETS = [
  ["spirals", "Three spirals"],
  ["rings", "Three rings"],
  ["moons", "Two moons"],
  ["checkers", "A checkerboard"],
] as const;

const lossChart = (losses: number[] = []): ChartSpec => ({
  type: "line",
  data: {
    datasets: [
      { data: losses.map((y, x) => ({ x, y })), borderColor: color("series-1"), borderWidth: 2, pointRadius: 0 },
    ],
  },
  options: {
    parsing: false,
    plugins: { legend: { display: false } },
    scales: {
      x: { type: "linear", min: 0, max: STEPS, grid: { display: false }, ...titled("Step") },
      y: { min: 0, suggestedMax: 1, ...titled("Cross-entropy") },
    },
  },
});

function programOf({ activation, width, depth, dataset, lr }: Settings): string {
  const hidden = Array.from(
    { length: depth },
    (_, index) => `  new nn.Linear(${index ? width : 2}, ${width}), new nn.${activation}(),`,
  );
  return `const model = new nn.Sequential(
${hidden.join("\n")}
  new nn.Linear(${width}, ${dataset === "spirals" || dataset === "rings" ? 3 : 2}),
);
const optimizer = new optim.Adam(model, { lr: ${lr} });
optimizer.minimize(() => model.forward(points).crossEntropy(labels));`;
}

function Points({ points, labels }: ReturnType<typeof begin>) {
  return (
    <svg viewBox="-1 -1 2 2" aria-hidden="true">
      {points.map(([x, y], index) => (
        <circle key={index} cx={x} cy={y} r="0.017" class={`class-${labels[index]}`} />
      ))}
    </svg>
  );
}

export function Training({ isOpen }: { isOpen: boolean }) {
  const [settings, setSettings] = useState<Settings>({
    dataset: "spirals",
    activation: "ReLU",
    width: 32,
    depth: 2,
    lr: 0.003,
    seed: 0,
  });
  const task = useTask(settings);
  const [data, setData] = useResult<ReturnType<typeof begin>>(settings);
  const [frame, setFrame] = useResult<ReturnType<typeof advance>>(settings);
  const field = <Name extends keyof Settings>(name: Name) => ({
    value: settings[name],
    onChange: (value: Settings[Name]) => setSettings({ ...settings, [name]: value }),
  });
  const step = frame?.losses.length ?? 0;
  const canResume = step > 0 && step < STEPS;

  const train = (from: number) =>
    task.start(async (signal, report) => {
      if (from === 0) {
        setFrame(undefined);
        setData(await engine.call(signal, (api) => api.begin(settings)));
      }
      for (let done = from; done < STEPS; ) {
        report("Training", done / STEPS);
        const [next] = await Promise.all([
          engine.call(signal, (api) => api.advance(STEPS_PER_FRAME, STEPS)),
          new Promise(requestAnimationFrame),
        ]);
        setFrame(next);
        done = next.losses.length;
      }
    });
  useEffect(() => void train(0), [settings]);
  useStopWhenLeft(task, isOpen);

  return (
    <>
      <Intro title="Training">
        A small network learns to tell points apart, with the layers and optimizers that you know from PyTorch.
      </Intro>
      <div class="split">
        <Card title="Settings">
          <Select label="Data" options={DATASETS} {...field("dataset")} />
          <Choice label="Activation" options={named(["ReLU", "Tanh", "GELU"] as const)} {...field("activation")} />
          <Slider label="Hidden layers" min={1} max={4} {...field("depth")} />
          <Slider label="Units in a layer" min={4} max={128} step={4} {...field("width")} />
          <Select label="Learning rate" options={named([0.001, 0.003, 0.01, 0.03, 0.1])} {...field("lr")} />
          <RunButton task={task} onRun={() => (canResume ? train(step) : field("seed").onChange(settings.seed + 1))}>
            {canResume ? "Resume" : "Train again"}
          </RunButton>
          <Status task={task}>{step === STEPS && "Finished."}</Status>
          <Failure task={task} onRetry={() => train(0)} />
        </Card>
        <div class="stack">
          <dl class="stats">
            <Stat name="Step" value={count(step)} note={frame && `${duration(frame.stepMs)} each`} />
            <Stat name="Loss" value={frame && brief(frame.losses[step - 1])} note="cross-entropy" />
            <Stat name="Accuracy" value={frame && percent(frame.accuracy)} note="on the points shown" />
          </dl>
          <div class="pair">
            <Card title="Decision boundary">
              <div class="boundary">
                {frame && <Pixels image={frame.boundary} label="The class that the network gives each place" />}
                {useMemo(() => data && <Points {...data} />, [data])}
              </div>
            </Card>
            <Card title="Loss curve">
              <Chart
                label="The loss at each step"
                height={280}
                spec={useCallback(() => lossChart(frame?.losses), [frame])}
              />
            </Card>
          </div>
          {useMemo(
            () => (
              <Code>{programOf(settings)}</Code>
            ),
            [settings],
          )}
        </div>
      </div>
    </>
  );
}
