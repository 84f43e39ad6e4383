import assert from "node:assert/strict";
import { test } from "node:test";
import { init, tensor } from "smolder-tensor";
import { saveNpy } from "smolder-tensor/io";
import { encodeModel } from "../../bench/peers/onnx-writer.js";
import { MINILM_FILES } from "../../web/src/panels/onnx/samples.ts";
import { openModels, stock } from "./hub.js";
import { audit, button, card, file, MARKUP, open, shown, unlessAll as skip, stat } from "./support.js";

await init({ threads: 1 });

const weights = Float32Array.of(1, 2, 3, 4);
const product = (weight) =>
  encodeModel({
    nodes: [{ op: "MatMul", inputs: ["x", "w"], outputs: [MARKUP] }],
    inputs: { x: { shape: ["rows", 2] } },
    constants: { w: { shape: [2, 2], ...weight } },
    outputs: { [MARKUP]: { shape: ["rows", 2] } },
  });

const choose = (page, ...files) => page.getByLabel("Choose an .onnx file").setInputFiles(files);
const cellsOf = (page) => page.getByRole("cell").allInnerTexts();

async function run(page) {
  await button(page, "Run").click();
  await shown(page, "Ran in");
}

test("a file runs on random, typed and saved inputs, and nothing is sent", async (t) => {
  const prepare = (context) => context.on("request", (request) => assert.equal(request.method(), "GET"));
  const page = await open(t, "your-model", { prepare });
  await audit(page, "your-model-empty");
  await choose(page, file(`${MARKUP}.onnx`, product({ data: weights })));
  await shown(page, "Ran in");
  await shown(card(page, "Inputs"), "float32 [rows, 2]");
  await shown(card(page, "Outputs"), `${MARKUP}: float32 [1, 2]`);
  assert.equal(await page.locator("main img").count(), 0);

  const values = page.getByRole("textbox", { name: /^x / });
  await values.fill("[[1, 10]]");
  await card(page, "Time by op").waitFor({ state: "detached" });
  assert.deepEqual(await cellsOf(page), []);
  await run(page);
  assert.deepEqual(await cellsOf(page), ["31", "42"]);

  for (const [text, rows, message] of [
    ["[[1, 2, 3]]", "1", /must be float32 of shape \[rows, 2\]/],
    ["[[1,", "1", /type a number, or a list/],
    ["1", "-2", /Give “rows” a whole number/],
  ]) {
    await values.fill(text);
    await page.getByLabel("rows", { exact: true }).fill(rows);
    await button(page, "Run").click();
    await shown(card(page, "Inputs").getByRole("alert"), message);
  }
  const saved = await new Response(saveNpy(tensor([[2, 0]], { dtype: "float64" }))).arrayBuffer();
  await page.getByLabel("Choose an .npy").setInputFiles(file("saved.npy", saved));
  await page.getByPlaceholder("From your file").waitFor();
  await run(page);
  assert.deepEqual(await cellsOf(page), ["2", "4"]);
});

test("a file that cannot run gets the reason, or the list of missing ops", async (t) => {
  const page = await open(t, "your-model");
  const alert = card(page, "Model").getByRole("alert");
  const nodes = [
    { op: "Levitate", inputs: ["x"], outputs: ["t"] },
    { op: "Teleport", inputs: ["t"], outputs: ["y"], domain: "com.microsoft" },
  ];
  await choose(page, file("magic.onnx", encodeModel({ nodes, inputs: { x: { shape: [1] } }, outputs: ["y"] })));
  await alert.waitFor();
  assert.match(
    (await alert.getByRole("listitem").allInnerTexts()).join(),
    /^Levitate \(version 21\),\S*Teleport \(version 1\)$/,
  );
  await audit(page, "your-model-missing");

  await choose(page, file("page.onnx", "<html>Sign in</html>"));
  await shown(alert, /“page.onnx” cannot be opened/);
  const split = file("split.onnx", product({ external: { location: "split.data" } }));
  await choose(page, split);
  await shown(alert, "its weights are in “split.data”. Choose that file together with the model");
  await choose(page, file("split.data", weights.buffer), split);
  await shown(page, "Ran in");
});

test("the samples are charted by op, and a run may be stopped", async (t) => {
  const page = await open(t, "your-model");
  const chart = page.getByRole("img", { name: /^Time by op/ });
  await button(page, "A transformer block").click();
  await shown(page, "Ran in");
  await page.getByLabel("tokens", { exact: true }).fill("8192");
  await button(page, "Run").click();
  await button(card(page, "Inputs"), "Stop").click();
  await shown(page, "Stopped.");
  await page.getByLabel("tokens", { exact: true }).fill("8");
  await run(page);
  assert.match(await chart.getAttribute("aria-label"), /LayerNormalization ×2: [\d.]+ (µs|ms)/);
  await button(page, "A small CNN").click();
  await shown(page, "classes: float32 [1, 10]");
  assert.match(await chart.getAttribute("aria-label"), /Conv ×4/);
  await audit(page, "your-model");
});

test("the sample from Hugging Face agrees with ONNX Runtime Web", { skip }, async (t) => {
  await stock(MINILM_FILES);
  const { page } = await openModels(t, "Model", "your-model");
  await button(page, /^MiniLM/).click();
  await shown(page, "last_hidden_state: float32 [1, 128, 384]");
  await button(page, "Compare").click();
  assert.ok((await stat(page, "Largest difference")) < 1e-3);
  await audit(page, "your-model-minilm");
});

for (const isIsolated of [false, true]) {
  test(`ONNX Runtime Web loads on request, ${isIsolated ? "with" : "without"} isolation`, { skip }, async (t) => {
    const asked = [];
    const prepare = (context) => context.on("request", (request) => asked.push(request.url()));
    const page = await open(t, "your-model", { isIsolated, prepare });
    await button(page, "A transformer block").click();
    await shown(page, "Ran in");
    assert.doesNotMatch(asked.join(), /peers/);
    await page.context().route("**/ort-*.wasm", (route) => route.fulfill({ status: 404 }));
    await button(page, "Compare").click();
    await shown(page.getByRole("alert"), "Could not load ONNX Runtime Web.");
    await page.context().unroute("**/ort-*.wasm");
    await button(page, "Try again").click();
    assert.ok((await stat(page, "Largest difference")) < 1e-3);
    for (const name of ["smolder-tensor", "ONNX Runtime Web"]) assert.ok((await stat(page, name)) > 0);
    assert.equal(await page.getByText(/^[\d.]+ [KM]B to download$/).count(), 2);
    await audit(page, "your-model-compared");
  });
}
