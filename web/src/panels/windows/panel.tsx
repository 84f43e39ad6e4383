import { useCallback, useEffect, useState } from "preact/hooks";
import { Engine } from "../../lib/engine.js";
import { duration, literal } from "../../lib/format.js";
import { openPicture, type Picture, pixelsOf } from "../../lib/pictures.js";
import { useTask } from "../../lib/task.js";
import { Chart, type ChartSpec } from "../../ui/chart.js";
import { Code } from "../../ui/code.js";
import { Choice, Slider, Switch } from "../../ui/controls.js";
import { FileDrop } from "../../ui/file-drop.js";
import { Card, Figure, Intro } from "../../ui/parts.js";
import { Failure } from "../../ui/status.js";
import { color } from "../../ui/theme.js";
import type { onPicture, onSignal, Settings } from "./jobs.js";

const engine = new Engine("windows");

/** Small enough for each marked pixel to be seen. */
const PICTURE_SIDE = 200;

const OPS = [
  ["max", "Max"],
  ["average", "Average"],
  ["convolution", "Convolve"],
] as const;

const FILTERS = [
  ["edges", "Edges"],
  ["blur", "Blur"],
  ["sharpen", "Sharpen"],
] as const;

function callOf({ op, kernel, stride, padding, dilation }: Settings): string {
  const options = literal({ stride, padding, dilation: op === "average" ? undefined : dilation });
  if (op === "max") return `const { values, indices } = x.maxPool1dWithIndices(${kernel}, ${options});`;
  return `const values = x.${op === "average" ? `avgPool1d(${kernel}` : "conv1d(kernel"}, ${options});`;
}

type Slid = ReturnType<typeof onSignal> & { settings: Settings };

/** Each output is drawn at the middle of its window. */
function signalChart({ input, output, chosen, settings: { op, kernel, stride, padding, dilation } }: Slid): ChartSpec {
  const firstMiddle = ((kernel - 1) * (op === "average" ? 1 : dilation)) / 2 - padding;
  const series = (label: string, name: string, data: { x: number; y: number }[]) => ({
    label,
    data,
    borderColor: color(name),
    backgroundColor: color(name),
    borderWidth: 2,
    pointRadius: 2,
    clip: false as const,
  });
  const marks = chosen.map((x) => ({ x, y: input[x] }));
  const rings = { showLine: false, pointRadius: 7, pointHoverRadius: 8, backgroundColor: "transparent" };
  return {
    type: "line",
    data: {
      datasets: [
        series(
          "Output",
          "series-1",
          output.map((y, index) => ({ x: firstMiddle + index * stride, y })),
        ),
        series(
          "Input",
          "neutral",
          input.map((y, x) => ({ x, y })),
        ),
        ...(op === "max" ? [{ ...series("Chosen", "mark", marks), ...rings }] : []),
      ],
    },
    options: { scales: { x: { type: "linear", bounds: "data", grid: { display: false } }, y: { grace: "8%" } } },
  };
}

export function Windows() {
  const [settings, setSettings] = useState<Settings>({
    op: "max",
    filter: "edges",
    kernel: 4,
    stride: 4,
    padding: 0,
    dilation: 1,
  });
  const [isMarked, setMarked] = useState(true);
  const [picture, setPicture] = useState<Picture & { pixels: ImageData }>();
  const [slid, setSlid] = useState<Slid>();
  const [pictures, setPictures] = useState<Awaited<ReturnType<typeof onPicture>>>();
  const [isPictureNewest, setPictureNewest] = useState(false);
  const [opening, signalTask, pictureTask] = [useTask(), useTask(), useTask()];
  const { op } = settings;
  const field = <Name extends keyof Settings>(name: Name) => ({
    value: settings[name],
    onChange(value: Settings[Name]) {
      setSettings({ ...settings, [name]: value });
      setPictureNewest(false);
    },
  });

  const open = (file?: File) =>
    opening.start(async (signal) => {
      const opened = await openPicture(file);
      const scale = PICTURE_SIDE / Math.max(opened.image.width, opened.image.height);
      signal.throwIfAborted();
      setPicture({ ...opened, pixels: pixelsOf(opened, scale) });
      setPictureNewest(file !== undefined);
    });
  useEffect(() => void open(), []);
  useEffect(() => {
    signalTask.start(async (signal) =>
      setSlid({ ...(await engine.call(signal, (api) => api.onSignal(settings))), settings }),
    );
  }, [settings]);
  useEffect(() => {
    if (!picture) return;
    pictureTask.start(async (signal) =>
      setPictures(await engine.call(signal, (api) => api.onPicture(picture.pixels, settings, isMarked))),
    );
  }, [settings, picture, isMarked]);

  const retry = () => setSettings({ ...settings });
  const spec = useCallback(() => signalChart(slid as Slid), [slid]);
  const sizeOf = ({ width, height }: { width: number; height: number }) => `${width} × ${height}`;
  // A window may fit the signal and not the picture. Then the message goes beside what was changed last.
  const isPictureToBlame = isPictureNewest && !signalTask.hasFailed;
  const failed = signalTask.hasFailed || isPictureToBlame ? signalTask : pictureTask;
  return (
    <>
      <Intro title="Pooling and convolution">
        Slide a window along a signal and over a picture. Max pooling also tells which input each window chose.
      </Intro>
      <div class="split">
        <Card title="Settings">
          <Choice label="Operation" options={OPS} {...field("op")} />
          {op === "convolution" && <Choice label="Filter" options={FILTERS} {...field("filter")} />}
          <Slider label="Kernel" min={1} max={9} {...field("kernel")} />
          <Slider label="Stride" min={1} max={8} {...field("stride")} />
          <Slider label="Padding" min={0} max={4} {...field("padding")} />
          <Slider label="Dilation" min={1} max={4} disabled={op === "average"} {...field("dilation")} />
          {op === "max" && <Switch label="Mark the chosen pixels" value={isMarked} onChange={setMarked} />}
          <Failure task={failed} onRetry={slid ? undefined : retry} />
        </Card>
        <div class="stack">
          <Code>{callOf(settings)}</Code>
          <Card title="On a signal">
            {slid && !signalTask.hasFailed && (
              <div class="stack" data-stale={signalTask.isRunning}>
                <p class="note">{`${slid.input.length} values in, ${slid.output.length} out`}</p>
                <Chart label="The signal and the output" height={220} spec={spec} />
                {slid.chosen.length > 0 && <p class="indices">indices: [{slid.chosen.join(", ")}]</p>}
              </div>
            )}
          </Card>
          <Card
            title="On a picture"
            note={
              picture &&
              (sizeOf(picture.image) === sizeOf(picture.pixels)
                ? picture.name
                : `${picture.name}, rescaled from ${sizeOf(picture.image)} to ${sizeOf(picture.pixels)}`)
            }
          >
            <FileDrop label="Choose a picture" accept="image/*" onFile={open}>
              {pictures && !pictureTask.hasFailed && (
                <div class="figures" data-stale={pictureTask.isRunning}>
                  <Figure
                    image={pictures.input}
                    caption={`Input, ${sizeOf(pictures.input)}${op === "max" && isMarked ? "; each window’s brightest in pink" : ""}`}
                  />
                  <Figure
                    image={pictures.output}
                    caption={`Output, ${sizeOf(pictures.output)}, in ${duration(pictures.ms)}`}
                  />
                </div>
              )}
            </FileDrop>
            <Failure task={opening} />
            {isPictureToBlame && <Failure task={pictureTask} />}
          </Card>
        </div>
      </div>
    </>
  );
}
