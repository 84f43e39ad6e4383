// `env.wasm.proxy` and the image helpers, which need a page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { encodeModel } from "../../bench/peers/onnx-writer.js";
import { ISOLATION } from "../../scripts/lib/serve.js";
import { app, serveApp, visit } from "./support.js";

const WEIGHTS = Float32Array.of(2, 3);
const FILES = {
  "scale.onnx": encodeModel({
    inputs: { x: { shape: ["batch", 2] } },
    outputs: { y: { shape: ["batch", 2] } },
    constants: { w: { dtype: "float32", shape: [2], external: { location: "w.bin" } } },
    nodes: [{ op: "Mul", inputs: ["x", "w"], outputs: ["y"] }],
  }),
  "w.bin": new Uint8Array(WEIGHTS.buffer),
  "slow.onnx": encodeModel({
    inputs: { x0: {} },
    outputs: { x8: {} },
    nodes: Array.from({ length: 8 }, (_, i) => ({ op: "MatMul", inputs: [`x${i}`, "x0"], outputs: [`x${i + 1}`] })),
  }),
};

async function open(t, headers) {
  const script = `import * as ort from "/node_modules/smolder-tensor/dist/ort.js"; ort.env.wasm.proxy = true; globalThis.app = ort;`;
  const routes = {
    "/page": (_, response) =>
      response.setHeader("content-type", "text/html").end(`<script type="module">${script}</script>`),
    "/files/": (request, response) => response.end(FILES[request.url.slice("/files/".length)]),
    "/": app,
  };
  return visit(t, `${await serveApp(t, routes, headers)}/page`);
}

async function scale() {
  const { InferenceSession, Tensor, env } = globalThis.app;
  env.wasm.numThreads = 2;
  const bytes = new Uint8Array(await (await fetch("files/scale.onnx")).arrayBuffer());
  const sessions = await Promise.all([
    InferenceSession.create("files/scale.onnx"),
    InferenceSession.create(bytes, { externalData: [{ path: "w.bin", data: "files/w.bin" }] }),
  ]);
  const x = new Tensor(Float32Array.of(9, 1, 10).subarray(1), [1, 2]);
  const { y } = await sessions[1].run({ x: (await sessions[0].run({ x })).y });
  const failure = (promise) => promise.catch(({ name }) => name);
  const wrongShape = await failure(sessions[0].run({ x: x.reshape([2]) }));
  await sessions[0].release();
  const errors = [
    wrongShape,
    await failure(sessions[0].run({ x })),
    await failure(InferenceSession.create("files/w.bin")),
  ];
  return { y: [...y.data], kept: [x.data.length, bytes.length > 0], errors, threads: env.wasm.numThreads };
}

const SCALED = { y: [4, 90], kept: [2, true], errors: ["ShapeError", "DisposedError", "FormatError"] };

for (const [name, headers, threads, workers] of [
  ["alone", {}, 1, 1],
  ["with threads of its own", ISOLATION, 2, 2],
  ["in the page, if workers are refused", { "Content-Security-Policy": "worker-src 'self'" }, 1, 0],
]) {
  test(`the proxy runs ${name}`, async (t) => {
    const page = await open(t, headers);
    assert.deepEqual(await page.evaluate(scale), { ...SCALED, threads });
    assert.equal(page.workers().length, workers);
  });
}

test("the page's timers run while the proxy computes, and not without it", async (t) => {
  const page = await open(t);
  const ticksDuring = async (proxy) => {
    const { InferenceSession, Tensor, env } = globalThis.app;
    env.wasm.proxy = proxy;
    const session = await InferenceSession.create("files/slow.onnx");
    let ticks = 0;
    const timer = setInterval(() => ticks++);
    await session.run({ x0: new Tensor(new Float32Array(1024 * 1024), [1024, 1024]) });
    clearInterval(timer);
    return ticks;
  };
  assert.ok((await page.evaluate(ticksDuring, true)) > 1);
  assert.equal(await page.evaluate(ticksDuring, false), 0);
});

test("an image goes in, and an unread output becomes one", async (t) => {
  const pixels = await (await open(t)).evaluate(
    async (model) => {
      const { InferenceSession, Tensor, env } = globalThis.app;
      env.wasm.proxy = false;
      const image = new ImageData(32, 32);
      image.data.set([255, 51, 0, 255]);
      const session = await InferenceSession.create(model);
      const { y } = await session.run({ x: await Tensor.fromImage(image) });
      return [...y.toImageData().data.subarray(0, 4), y.toDataURL().slice(0, 14)];
    },
    encodeModel({ inputs: { x: {} }, outputs: { y: {} }, nodes: [{ op: "Relu", inputs: ["x"], outputs: ["y"] }] }),
  );
  assert.deepEqual(pixels, [255, 51, 0, 255, "data:image/png"]);
});
