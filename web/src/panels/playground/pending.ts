// A program runs until it waits for nothing more, as in Node. This counts its timers and promises.
const { setTimeout, setInterval, clearTimeout } = globalThis;

const pending = new Set<unknown>();
let wake = () => {};

function settle(key: unknown): void {
  pending.delete(key);
  wake();
}

/** The promise that it gives takes the place of the given one, so a rejection that nobody handles is still reported. */
function track(value: unknown): unknown {
  if (!(value instanceof Promise)) return value;
  const key = {};
  pending.add(key);
  return value.finally(() => settle(key));
}

const timer =
  (start: (run: () => void, ms?: number) => unknown, isRepeated: boolean) =>
  (callback: (...values: unknown[]) => void, ms?: number, ...values: unknown[]) => {
    const id = start(() => {
      if (!isRepeated) settle(id);
      callback(...values);
    }, ms);
    pending.add(id);
    return id;
  };

function clear(id: number): void {
  clearTimeout(id);
  settle(id);
}

export function watchPending(): void {
  Object.assign(globalThis, {
    smolderTrack: track,
    setTimeout: timer(setTimeout, false),
    setInterval: timer(setInterval, true),
    clearTimeout: clear,
    clearInterval: clear,
  });
}

export const nextTask = () => new Promise((resolve) => setTimeout(resolve));

export async function nothingPending(): Promise<void> {
  // By the next task, the code that was waiting has run, and may wait for something else.
  for (await nextTask(); pending.size > 0; await nextTask()) {
    await new Promise<void>((resolve) => {
      wake = resolve;
    });
  }
}
