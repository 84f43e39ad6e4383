import { type Remote, wrap } from "comlink";
import { nameOf, Problem } from "./problem.js";
import { inTurn } from "./turns.js";
import type { Jobs } from "./worker.js";

const NOT_LOADED = "A part of this page could not be loaded. Check the connection.";

function spawn<Api>(name: keyof Jobs) {
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module", name });
  let fail: (error: Error) => void;
  const failure = new Promise<never>((_, reject) => {
    fail = reject;
  });
  worker.onerror = (event) => {
    // An ErrorEvent comes from running code, which leaves the worker alive.
    if (!(event instanceof ErrorEvent)) fail(new Problem(NOT_LOADED));
  };
  const opening = wrap<{ open(name: string): unknown }>(worker)
    .open(name)
    .catch((error) => Promise.reject(nameOf(error) === "InitError" ? error : new Problem(NOT_LOADED)));
  const api = Promise.race([opening, failure]) as Promise<Api>;
  return {
    api,
    failure,
    /** Settles when the worker is done with all that it was given. */
    idle: Promise.resolve() as Promise<unknown>,
    end() {
      worker.terminate();
      fail(new Error("The worker was ended."));
    },
  };
}

/** A worker with its own instance of the library. It starts with the first call. */
export class Engine<Name extends keyof Jobs> {
  private running?: ReturnType<typeof spawn<Remote<Jobs[Name]>>>;

  constructor(private readonly name: Name) {}

  /** Calls take turns. One whose signal is aborted is skipped, or its answer is dropped. */
  async call<Result>(signal: AbortSignal, work: (api: Remote<Jobs[Name]>) => Promise<Result>): Promise<Result> {
    signal.throwIfAborted();
    this.running ??= spawn(this.name);
    const running = this.running;
    const send = async () => {
      const api = await running.api.catch((error) => {
        if (this.running === running) this.end();
        throw error;
      });
      signal.throwIfAborted();
      return Promise.race([work(api), running.failure]);
    };
    const answer = running.idle.then(() => inTurn(this, send));
    running.idle = answer.catch(() => {});
    const result = await answer;
    signal.throwIfAborted();
    return result;
  }

  /** Stops the worker wherever it is, and frees its memory. */
  end(): void {
    this.running?.end();
    this.running = undefined;
  }

  /** Ends the worker if the signal is aborted. */
  endOn(signal: AbortSignal): void {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => this.end());
  }

  /** Starts afresh, and ends the worker if the signal is aborted. */
  async renew(signal: AbortSignal): Promise<void> {
    this.endOn(signal);
    this.end();
    await this.call(signal, async () => {});
  }
}
