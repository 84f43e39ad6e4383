import { useEffect, useState } from "preact/hooks";
import type { Features } from "smolder-tensor";
import { Engine } from "../../lib/engine.js";
import { brief, megabytes, plural, simdOf } from "../../lib/format.js";
import { Problem } from "../../lib/problem.js";
import { type Job, useResult, useStopWhenLeft, useTask } from "../../lib/task.js";
import { alone } from "../../lib/turns.js";
import { Choice, Switch } from "../../ui/controls.js";
import { Card, Intro, Stat } from "../../ui/parts.js";
import { Failure, RunButton, Status } from "../../ui/status.js";
import { SpeedChart, Times } from "./results.js";
import { bestMs, hasFailed, LIBRARIES, type Library, type Results, ROWS, ratioOf } from "./rows.js";

const engine = new Engine("benchmark");

const MOST_THREADS = crossOriginIsolated ? Math.min(8, navigator.hardwareConcurrency) : 1;
const THREADS = [...new Set([1, MOST_THREADS])].map((threads) => [threads, plural(threads, "thread")] as const);
const [OURS, ...OTHERS] = LIBRARIES;
const PRODUCTS = ROWS.filter(({ workload }) => workload.flops);
const SWEEPS = ROWS.filter(({ workload }) => !workload.flops);

/** No one row counts for more than this in the mean. */
const CAP = 10;

const geometricMean = (values: number[]) =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

export function Benchmark({ isOpen }: { isOpen: boolean }) {
  const [threads, setThreads] = useState(MOST_THREADS);
  const [peers, setPeers] = useState<Library[]>([]);
  const task = useTask(threads, peers);
  const [results = [], setResults] = useResult<Results[]>(threads, peers);
  const [features, setFeatures] = useResult<Features>(threads);

  const race: Job = async (signal, report) => {
    const all = [OURS, ...OTHERS.filter((peer) => peers.includes(peer))].map(
      (library): Results => ({ library, attempts: {} }),
    );
    // jax-js sends every op to its workers, so small ones are quicker without them. It is tried both ways.
    const heats = all.flatMap((result) =>
      (result.library.id === "jaxjs" && threads > 1 ? [1, threads] : [threads]).map((count) => ({ result, count })),
    );
    setResults([...all]);
    for (const [heat, { result, count }] of heats.entries()) {
      const { id, name } = result.library;
      const notLoaded = new Problem(`Could not load ${name}. Check the connection.`);
      await engine.renew(signal);
      report(`Loading ${name}`, heat / heats.length);
      await engine.call(signal, (api) => api.enter(id, count, document.baseURI)).catch(() => Promise.reject(notLoaded));
      for (const [index, { label, workload }] of ROWS.entries()) {
        report(`${name}: ${label}`, (heat + index / ROWS.length) / heats.length);
        const { facts, attempts } = await engine.call(signal, (api) => api.time(workload));
        // Some fetch their wasm only for the first op, which is one that all have.
        if (index === 0 && !attempts.some(({ ms }) => ms)) throw notLoaded;
        if (result.library === OURS) setFeatures(facts);
        result.threads = facts.threads;
        result.attempts[label] = [...(result.attempts[label] ?? []), ...attempts];
        setResults([...all]);
      }
    }
    const failures = all.flatMap((result) =>
      ROWS.filter((row) => hasFailed(result, row)).map(({ label }) => `${result.library.name} at ${label}`),
    );
    if (failures.length > 0) throw new Problem(`There is no overall figure, as these failed: ${failures.join("; ")}.`);
  };
  const run = () =>
    task.start((signal, report) =>
      alone(engine, signal, report, () => race(signal, report).finally(() => signal.aborted || engine.end())),
    );
  useEffect(() => void run(), []);
  useStopWhenLeft(task, isOpen);

  const productMs = results[0] && bestMs(results[0], ROWS[0]);
  const ratios = ROWS.flatMap((row) => ratioOf(results, row) ?? []);
  const isFinished =
    task.state.phase === "idle" &&
    results.length > 0 &&
    results.every((result) => ROWS.every((row) => result.attempts[row.label] && !hasFailed(result, row)));
  const isCompared = isFinished && ratios.length > 0;
  return (
    <>
      <Intro title="Benchmark">How fast this device is, and how other WebAssembly libraries do on the same work.</Intro>
      <div class="split">
        <Card title="Settings">
          <Choice label="Threads" value={threads} onChange={setThreads} options={THREADS} />
          {!crossOriginIsolated && (
            <p class="note">This host does not isolate the page across origins, so there are no threads.</p>
          )}
          {PEERS ? (
            <fieldset class="field">
              <legend>Compare with</legend>
              {OTHERS.map((peer) => (
                <Switch
                  key={peer.id}
                  label={peer.name}
                  value={peers.includes(peer)}
                  onChange={(isOn) => setPeers(isOn ? [...peers, peer] : peers.filter((other) => other !== peer))}
                />
              ))}
              <p class="note">They load when you run: {megabytes(PEERS.bytes)} for all four.</p>
            </fieldset>
          ) : (
            <p class="note">This build leaves out the other libraries.</p>
          )}
          <RunButton task={task} onRun={run}>
            Run the benchmark
          </RunButton>
          <Status task={task}>{isFinished && "Finished."}</Status>
          <Failure task={task} onRetry={run} />
        </Card>
        <div class="stack">
          <dl class="stats">
            <Stat
              name="Build in use"
              value={features && plural(features.threads, "thread")}
              note={features && simdOf(features)}
            />
            <Stat
              name={ROWS[0].label}
              value={productMs ? brief(ROWS[0].work / productMs / 1e6) : undefined}
              note="GFLOP/s"
            />
            {PEERS && (
              <Stat
                name="Against the best chosen peer"
                value={
                  isCompared ? `${geometricMean(ratios.map((ratio) => Math.min(ratio, CAP))).toFixed(1)}×` : undefined
                }
                note={
                  isCompared
                    ? `geometric mean of ${plural(ratios.length, "row")}, each capped at ${CAP}×`
                    : "run with peers to see"
                }
              />
            )}
          </dl>
          <div class="pair">
            <SpeedChart title="Products" unit="Billions of operations a second" rows={PRODUCTS} results={results} />
            <SpeedChart title="Passes over memory" unit="Billions of values a second" rows={SWEEPS} results={results} />
          </div>
          <Times results={results} />
        </div>
      </div>
    </>
  );
}
