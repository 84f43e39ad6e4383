import * as lib from "smolder-tensor";
import { expect, test } from "vitest";
import { server } from "vitest/browser";
import { digest } from "../support/digest.js";

await lib.init({ threads: 3 });

function inWorker(threads) {
  const worker = new Worker(new URL("./digest-worker.js", import.meta.url), { type: "module" });
  worker.postMessage(threads);
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = reject;
  }).finally(() => worker.terminate());
}

test("an isolated page has threads on its main thread, and relaxed SIMD outside WebKit", () => {
  expect(lib.features()).toEqual({ simd: true, relaxedSimd: server.browser !== "webkit", threads: 3 });
});

test.each([1, 2])("a worker with %i threads gives the main thread's results, bit for bit", async (threads) => {
  expect(await inWorker(threads)).toEqual({ threads, digest: digest(lib) });
});
