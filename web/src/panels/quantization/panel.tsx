import { useCallback, useEffect, useState } from "preact/hooks";
import { Engine } from "../../lib/engine.js";
import { brief, duration, literal, megabytes, percent, plural } from "../../lib/format.js";
import { useResult, useStopWhenLeft, useTask } from "../../lib/task.js";
import { alone } from "../../lib/turns.js";
import { Chart, type ChartSpec, titled } from "../../ui/chart.js";
import { Code } from "../../ui/code.js";
import { Choice, named, Select } from "../../ui/controls.js";
import { Card, Figure, Intro, Stat } from "../../ui/parts.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { color } from "../../ui/theme.js";
import type { quantize, Scheme, Source } from "./jobs.js";

const engine = new Engine("quantization");

const SOURCES = [
  ["normal", "Normal"],
  ["outliers", "Normal, with outliers"],
  ["positive", "All positive"],
] as const;

type Block = number | "row" | "tensor";
const BLOCKS: [Block, string][] = [
  ...[16, 32, 64, 128, 256].map((size): [Block, string] => [size, `${size} weights`]),
  ["row", "A whole row"],
  ["tensor", "The whole tensor"],
];

const ROW_COUNTS = [1, 8, 32];

type Report = ReturnType<typeof quantize>;
type Timing = { rows: number; floatMs: number; quantizedMs: number };

const histogramChart = (report?: Report): ChartSpec => ({
  type: "bar",
  data: {
    datasets: [{ data: report?.histogram ?? [], backgroundColor: color("series-1"), categoryPercentage: 1 }],
  },
  options: {
    plugins: { legend: { display: false } },
    scales: {
      x: { type: "linear", offset: false, grid: { display: false }, ticks: { maxTicksLimit: 7 }, ...titled("Error") },
      y: titled("% of the weights"),
    },
  },
});

const speedChart = (timings: Timing[]): ChartSpec => ({
  type: "bar",
  data: {
    labels: ROW_COUNTS.map((rows) => plural(rows, "row")),
    datasets: [
      { label: "float32", data: timings.map(() => 1), backgroundColor: color("neutral") },
      { label: "Quantized", data: timings.map((t) => t.floatMs / t.quantizedMs), backgroundColor: color("series-1") },
    ],
  },
  options: { scales: { x: { grid: { display: false } }, y: titled("Speed, with float32 as 1") } },
});

export function Quantization({ isOpen }: { isOpen: boolean }) {
  const [source, setSource] = useState<Source>("normal");
  const [bits, setBits] = useState<Scheme["bits"]>(4);
  const [mode, setMode] = useState<Scheme["mode"]>("symmetric");
  const [block, setBlock] = useState<Block>(32);
  const settings = [source, bits, mode, block];
  const task = useTask(...settings);
  const [report, setReport] = useResult<Report>(...settings);
  const [timings = [], setTimings] = useResult<Timing[]>(...settings);
  const grouping = block === "tensor" ? {} : block === "row" ? { dim: 0 } : { blockSize: block };
  const scheme: Scheme = { bits, mode, ...grouping };

  const run = () =>
    task.start(async (signal, progress) => {
      progress("Quantizing", 0);
      setTimings([]);
      setReport(await engine.call(signal, (api) => api.quantize(source, scheme)));
      await alone(engine, signal, progress, async () => {
        const taken: Timing[] = [];
        for (const [index, rows] of ROW_COUNTS.entries()) {
          progress(`Timing ${plural(rows, "row")}`, (index + 1) / (ROW_COUNTS.length + 1));
          const floatMs = await engine.call(signal, (api) => api.time(rows, false));
          const quantizedMs = await engine.call(signal, (api) => api.time(rows, true));
          taken.push({ rows, floatMs, quantizedMs });
          setTimings([...taken]);
        }
      });
    });
  useEffect(() => void run(), settings);
  useStopWhenLeft(task, isOpen);

  const [first] = timings;
  const times = timings.map(
    (t) => `${plural(t.rows, "row")}: ${duration(t.quantizedMs)} against ${duration(t.floatMs)}`,
  );
  return (
    <>
      <Intro title="Quantization">
        Pack a 2048 × 2048 layer into 8 or 4 bits. Products run on the packed weights, and never expand them to floats.
      </Intro>
      <div class="split">
        <Card title="Settings">
          <Select label="Weights" value={source} onChange={setSource} options={SOURCES} />
          <Choice label="Bits" value={bits} onChange={setBits} options={named([8, 4] as const)} />
          <Choice label="Mode" value={mode} onChange={setMode} options={named(["symmetric", "affine"] as const)} />
          <Select label="Block size" value={block} onChange={setBlock} options={BLOCKS} />
          <RunButton task={task} onRun={run}>
            Measure again
          </RunButton>
          <Status task={task}>{first && "Measured on this device."}</Status>
          <Failure task={task} onRetry={run} />
        </Card>
        <div class="stack">
          <dl class="stats">
            <Stat
              name="Size"
              value={report && megabytes(report.bytes)}
              note={report && `from ${megabytes(report.floatBytes)}; ${brief(report.bitsPerWeight)} bits a weight`}
            />
            <Stat
              name="Relative error"
              value={report && percent(report.relativeError)}
              note={report && `at most ${brief(report.largestError)} in a weight`}
            />
            <Stat
              name="Speed-up"
              value={first && `${(first.floatMs / first.quantizedMs).toFixed(1)}×`}
              note="against float32, on one row"
            />
          </dl>
          <Code>{`const packed = weights.quantize(${literal(scheme)});\nconst y = x.linear(packed);`}</Code>
          <div class="pair">
            <Card title="Error histogram">
              <Chart
                label="Histogram of the weights' errors"
                height={230}
                spec={useCallback(() => histogramChart(report), [report])}
              />
            </Card>
            <Card title="Speed of the layer">
              <Chart
                label={`Quantized against float32. ${times.join("; ")}`}
                height={230}
                spec={useCallback(() => speedChart(timings), [timings])}
              />
            </Card>
          </div>
          {report && (
            <Card title="A corner of the weights" note="All three on one colour scale">
              <div class="figures">
                <Figure image={report.corners.exact} caption="float32" />
                <Figure image={report.corners.restored} caption="Quantized" />
                <Figure image={report.corners.errors} caption="The difference" />
              </div>
            </Card>
          )}
        </div>
      </div>
    </>
  );
}
