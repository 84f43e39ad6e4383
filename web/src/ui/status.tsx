import type { ComponentChildren } from "preact";
import type { Task } from "../lib/task.js";

/** For a button that is replaced when it is pressed: the second click of a double click must not reach the next. */
export const onSingleClick = (action: () => unknown) => (event: MouseEvent) => event.detail < 2 && action();

/** One button that starts and stops a task, so that the keyboard's focus stays put. */
export function RunButton({ task, onRun, children }: { task: Task; onRun: () => void; children: ComponentChildren }) {
  return (
    <button
      type="button"
      class={task.isRunning ? "stop" : "primary"}
      onClick={onSingleClick(task.isRunning ? task.stop : onRun)}
    >
      {task.isRunning ? "Stop" : children}
    </button>
  );
}

/** A task's progress; when it is done, the children. */
export function Status({ task: { state }, children }: { task: Task; children?: ComponentChildren }) {
  return (
    <div class="status">
      {state.phase === "running" && (
        <>
          {state.fraction === undefined ? (
            <progress key="unknown" aria-label="Progress" />
          ) : (
            <progress key="known" aria-label="Progress" value={state.fraction} />
          )}
          <span>{state.label}</span>
        </>
      )}
      <span role="status">{state.phase === "stopped" ? "Stopped." : state.phase === "idle" && children}</span>
    </div>
  );
}

/** Why a task failed. Where only other input can help, there is no `onRetry`. */
export function Failure({ task: { state }, onRetry }: { task: Task; onRetry?: () => void }) {
  if (state.phase !== "failed") return null;
  return (
    <div class="notice failure" role="alert">
      <p>{state.message}</p>
      {onRetry && (
        <button type="button" onClick={onSingleClick(onRetry)}>
          Try again
        </button>
      )}
    </div>
  );
}
