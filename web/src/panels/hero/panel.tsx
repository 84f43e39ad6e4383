import { useEffect, useState } from "preact/hooks";
import { Engine } from "../../lib/engine.js";
import { brief, plural, simdOf } from "../../lib/format.js";
import { useTask } from "../../lib/task.js";
import { Stat } from "../../ui/parts.js";
import { Failure } from "../../ui/status.js";
import type { glance } from "./jobs.js";

const engine = new Engine("hero");

export function Hero() {
  const task = useTask();
  const [facts, setFacts] = useState<Awaited<ReturnType<typeof glance>>>();
  const run = () =>
    task.start(async (signal) => {
      setFacts(await engine.call(signal, (api) => api.glance()));
      engine.end();
    });
  useEffect(() => void run(), []);

  return (
    <>
      <div class="hero">
        <div>
          <h1>
            Fast tensors <em>for JavaScript</em>
          </h1>
          <p class="lead">
            PyTorch’s answers, gradients and 4-bit weights, from one small WebAssembly module. It needs no GPU and no
            server, and you never have to free a tensor.
          </p>
        </div>
        <section aria-label="Measured on this device">
          <p class="live">Measured just now, on this device</p>
          <dl class="stats">
            <Stat name="384² matmul" value={facts && brief(facts.gigaflops)} note="GFLOP/s" />
            <Stat name="One small op" value={facts && brief(facts.callMs * 1e6)} note="nanoseconds" />
            <Stat
              name="Build"
              value={facts && plural(facts.features.threads, "thread")}
              note={facts && simdOf(facts.features)}
            />
          </dl>
        </section>
      </div>
      <Failure task={task} onRetry={run} />
    </>
  );
}
