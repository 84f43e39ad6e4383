import { useCallback } from "preact/hooks";
import { Engine } from "../../lib/engine.js";
import { brief, duration, fileSize, plural } from "../../lib/format.js";
import { useResult, useStopWhenLeft, useTask } from "../../lib/task.js";
import { alone } from "../../lib/turns.js";
import { Chart, type ChartSpec, titled } from "../../ui/chart.js";
import { Card, Stat } from "../../ui/parts.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { color } from "../../ui/theme.js";
import type { lastValues, run } from "./jobs.js";
import type { compare } from "./ort-jobs.js";
import type { Source } from "./shared.js";

export type Run = Awaited<ReturnType<typeof run>>;

const ortEngine = new Engine("ort");

const MOST_BARS = 12;

export function TimeByOp({ run: { ops, ms, threads } }: { run: Run }) {
  const rest = ops.slice(MOST_BARS);
  const bars = ops
    .slice(0, MOST_BARS)
    .map((op) => ({ label: op.name === "forward" ? "Between ops" : `${op.name} ×${brief(op.calls)}`, ms: op.ms }));
  if (rest.length > 0) bars.push({ label: `${rest.length} more`, ms: rest.reduce((sum, op) => sum + op.ms, 0) });
  const spec = useCallback(
    (): ChartSpec => ({
      type: "bar",
      data: {
        labels: bars.map(({ label }) => label),
        datasets: [{ data: bars.map((bar) => bar.ms), backgroundColor: color("series-1") }],
      },
      options: {
        indexAxis: "y",
        plugins: { legend: { display: false } },
        scales: { x: titled("Milliseconds"), y: { grid: { display: false }, ticks: { autoSkip: false } } },
      },
    }),
    [ops],
  );
  return (
    <Card title="Time by op" note={`A run takes ${duration(ms)} on ${plural(threads, "thread")}`}>
      <Chart
        label={`Time by op. ${bars.map((bar) => `${bar.label}: ${duration(bar.ms)}`).join("; ")}`}
        height={60 + 24 * bars.length}
        spec={spec}
      />
      <p class="note">
        These are the ops of the optimized graph. Each is timed apart from the next, and on average, so their sum can be
        more than the best run.
      </p>
    </Card>
  );
}

interface Props {
  source: Source;
  run: Run;
  isOpen: boolean;
  /** The inputs and outputs of `run`. */
  getValues: (signal: AbortSignal) => Promise<ReturnType<typeof lastValues>>;
}

export function Comparison({ source, run, isOpen, getValues }: Props) {
  const task = useTask(run);
  const [theirs, setTheirs] = useResult<Awaited<ReturnType<typeof compare>>>(run);
  useStopWhenLeft(task, isOpen);
  if (!PEERS) return <p class="note">This build leaves out ONNX Runtime Web, so it cannot compare.</p>;

  const start = () =>
    task.start(async (signal, report) => {
      setTheirs(undefined);
      const values = await getValues(signal);
      await alone(ortEngine, signal, report, async () => {
        report("Loading and timing ONNX Runtime Web");
        await ortEngine.renew(signal);
        try {
          setTheirs(await ortEngine.call(signal, (api) => api.compare(source, values, run.threads, document.baseURI)));
        } finally {
          if (!signal.aborted) ortEngine.end();
        }
      });
    });

  const { smolder, ort } = PEERS.onnxBytes;
  const ratio = theirs && theirs.ms / run.ms;
  return (
    <Card title="Against ONNX Runtime Web" note={`Version ${PEERS.versions["onnxruntime-web"]}, on WebAssembly`}>
      <div class="row">
        <RunButton task={task} onRun={start}>
          Compare
        </RunButton>
        <Status task={task}>
          {ratio
            ? `smolder-tensor is ${brief(Math.max(ratio, 1 / ratio))}× ${ratio < 1 ? "slower" : "as fast"} here.`
            : `It is loaded when you ask: ${fileSize(ort)} gzipped.`}
        </Status>
      </div>
      <Failure task={task} onRetry={start} />
      {theirs && (
        <>
          <dl class="stats">
            <Stat name="smolder-tensor" value={duration(run.ms)} note={`${fileSize(smolder)} to download`} />
            <Stat name="ONNX Runtime Web" value={duration(theirs.ms)} note={`${fileSize(ort)} to download`} />
            <Stat
              name="Largest difference"
              value={theirs.difference === 0 ? "0" : theirs.difference.toExponential(1)}
              note={
                Number.isFinite(theirs.difference)
                  ? `in ${theirs.name}, whose values reach ${brief(theirs.largest)}`
                  : `${theirs.name} differs in its shape, or in what is finite`
              }
            />
          </dl>
          <p class="note">
            Both get the same inputs and threads, and both times include copying the inputs in and the outputs out.
            Sizes are gzipped. A quantized model magnifies rounding, and one that draws random numbers never agrees.
          </p>
        </>
      )}
    </Card>
  );
}
