import { useRef, useState } from "preact/hooks";

export interface Progress {
  label: string;
  /** From 0 to 1, where it is known. */
  fraction?: number;
}

export type Job = (signal: AbortSignal, report: (label: string, fraction?: number) => void) => Promise<void>;

type State = { phase: "idle" | "stopped" } | ({ phase: "running" } & Progress) | { phase: "failed"; message: string };

export type Task = ReturnType<typeof useTask>;

/** One job at a time, with its progress. A new job stops the one before. */
export function useTask() {
  const [state, setState] = useState<State>({ phase: "idle" });
  const running = useRef<AbortController | undefined>(undefined);

  async function start(job: Job): Promise<void> {
    running.current?.abort();
    running.current = new AbortController();
    const { signal } = running.current;
    const update = (next: State) => signal.aborted || setState(next);
    update({ phase: "running", label: "Starting" });
    try {
      await job(signal, (label, fraction) => update({ phase: "running", label, fraction }));
      update({ phase: "idle" });
    } catch (error) {
      update({ phase: "failed", message: messageOf(error) });
    }
    if (!signal.aborted) running.current = undefined;
  }

  function stop(): void {
    if (!running.current) return;
    running.current.abort();
    running.current = undefined;
    setState({ phase: "stopped" });
  }

  return { state, isRunning: state.phase === "running", start, stop };
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
