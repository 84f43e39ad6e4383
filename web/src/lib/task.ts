import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "./problem.js";

export interface Progress {
  label: string;
  /** From 0 to 1, where it is known. */
  fraction?: number;
}

export type Report = (label: string, fraction?: number) => void;

export type Job = (signal: AbortSignal, report: Report) => Promise<void>;

type State = { phase: "idle" | "stopped" } | ({ phase: "running" } & Progress) | { phase: "failed"; message: string };

export type Task = ReturnType<typeof useTask>;

const IDLE: State = { phase: "idle" };

/** One job at a time, with its progress. A new job stops the one before, and so does a change of the settings. */
export function useTask(...settings: unknown[]) {
  const [state, setState] = useState(IDLE);
  const running = useRef<AbortController | undefined>(undefined);

  async function start(job: Job): Promise<void> {
    running.current?.abort();
    running.current = new AbortController();
    const { signal } = running.current;
    const update = (next: State) => signal.aborted || setState(next);
    update({ phase: "running", label: "Starting" });
    try {
      await job(signal, (label, fraction) => update({ phase: "running", label, fraction }));
      update(IDLE);
    } catch (error) {
      if (!signal.aborted) setState({ phase: "failed", message: messageOf(error) });
    }
    if (!signal.aborted) running.current = undefined;
  }

  function end(next: State): void {
    running.current?.abort();
    running.current = undefined;
    setState(next);
  }

  const stop = () => running.current && end({ phase: "stopped" });
  const reset = () => end(IDLE);
  useLayoutEffect(() => reset, settings);

  return { state, isRunning: state.phase === "running", hasFailed: state.phase === "failed", start, stop, reset };
}

/** For a task that other panels would have to wait for, or that is only there to be watched. */
export const useStopWhenLeft = (task: Task, isOpen: boolean) => useEffect(() => void (isOpen || task.stop()), [isOpen]);

/** State that is undefined once the settings differ from those of the render whose setter was called. */
export function useResult<Value>(...settings: unknown[]): [Value | undefined, (value: Value | undefined) => void] {
  const [result, setResult] = useState<{ value?: Value; settings: unknown[] }>();
  const isCurrent = result?.settings.every((setting, place) => setting === settings[place]);
  return [isCurrent ? result?.value : undefined, (value) => setResult({ value, settings })];
}
