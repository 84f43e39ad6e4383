import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Blobs, fetchFiles, forget, isCached, keep, sizeOf } from "../../lib/downloads.js";
import type { Engine } from "../../lib/engine.js";
import { megabytes } from "../../lib/format.js";
import { nameOf, Problem } from "../../lib/problem.js";
import { useTask } from "../../lib/task.js";
import { Card } from "../../ui/parts.js";
import { Failure, onSingleClick, RunButton, Status } from "../../ui/status.js";
import type { Listing } from "./catalog.js";

interface Props {
  title: string;
  about: string;
  model: Listing;
  engine: Pick<Engine<never>, "renew" | "end">;
  /** Hands the files to the worker. */
  load: (blobs: Blobs, signal: AbortSignal) => Promise<void>;
  /** What may be chosen before loading. */
  options?: (isLoading: boolean) => ComponentChildren;
  /** Shown once the model is loaded. */
  children: ComponentChildren;
}

/** Fetches a model when the visitor asks for it. */
export function ModelCard({ title, about, model: { name, files }, engine, load, options, children }: Props) {
  const task = useTask();
  const [isReady, setReady] = useState(false);
  const [isKept, setKept] = useState(false);
  const size = megabytes(sizeOf(files));
  useEffect(() => void isCached(files).then(setKept), [task.state.phase]);

  const start = () =>
    task.start(async (signal, report) => {
      await engine.renew(signal);
      const blobs = await fetchFiles(files, signal, report);
      report("Preparing the model");
      try {
        await load(blobs, signal);
      } catch (error) {
        signal.throwIfAborted();
        engine.end();
        if (nameOf(error) === "OutOfMemoryError") throw new Problem(`This device lacks the memory for ${name}.`);
        console.warn(error);
        const suspects = files.filter((file) => blobs[file.name].size !== file.bytes);
        await forget(suspects.length > 0 ? suspects : files);
        throw new Problem(`The downloaded files could not be loaded as ${name}. Another try fetches them anew.`);
      }
      await keep(files, blobs);
      setKept(await isCached(files));
      signal.throwIfAborted();
      setReady(true);
    });

  function unload() {
    engine.end();
    setReady(false);
  }

  return (
    <Card title={title} note={`${name} · ${size}`}>
      {isReady ? children : <p class="about">{about}</p>}
      {!isReady && options?.(task.isRunning)}
      <div class="row">
        {isReady ? (
          <button type="button" onClick={onSingleClick(unload)}>
            Unload
          </button>
        ) : (
          <RunButton task={task} onRun={start}>
            {isKept ? "Load from the cache" : `Download ${size}`}
          </RunButton>
        )}
        {isKept && !task.isRunning && (
          <button type="button" onClick={onSingleClick(() => forget(files).then(() => setKept(false)))}>
            Delete from the cache
          </button>
        )}
        <Status task={task}>
          {isReady && (isKept ? "Loaded, and cached for next time." : "Loaded, but not cached.")}
        </Status>
      </div>
      <Failure task={task} onRetry={start} />
    </Card>
  );
}
