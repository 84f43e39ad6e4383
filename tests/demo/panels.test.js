import assert from "node:assert/strict";
import { test } from "node:test";
import sharp from "sharp";
import { audit, button, card, file, inSight, MARKUP, open, pixelsOf, shown, stat, WIDTHS } from "./support.js";

test("quantization: the size, the error and the speed follow the settings", async (t) => {
  const page = await open(t, "quantization", { isIsolated: true });
  await shown(page, "Measured on this device.");
  // 2048² weights of 4 bits, and a float32 for each 32.
  assert.equal(await stat(page, "Size"), 2.62);
  const error = await stat(page, "Relative error");
  assert.ok(error > 8 && error < 11, `${error}%`);
  assert.ok((await stat(page, "Speed-up")) > 0);
  await audit(page, "quantization");

  await page.getByLabel("Weights", { exact: true }).selectOption("All positive");
  await page.getByLabel("8", { exact: true }).check();
  await page.getByLabel("affine").check();
  await page.getByLabel("Block size").selectOption("The whole tensor");
  await shown(page, 'weights.quantize({ bits: 8, mode: "affine" })');
  await shown(page, "4.19 MB");
  assert.ok((await stat(page, "Relative error")) < 1);

  // In one go, so that Stop comes before the worker's answer.
  await shown(page, "Measured on this device.");
  await page.getByLabel("4", { exact: true }).evaluate(async (radio) => {
    const stop = new Promise((resolve) => {
      const look = () => document.querySelector("button.stop") && resolve(document.querySelector("button.stop"));
      new MutationObserver(look).observe(document.body, { subtree: true, attributes: true });
    });
    radio.click();
    (await stop).click();
  });
  await shown(page, "Stopped.");
  for (const name of ["Size", "Relative error", "Speed-up"]) assert.equal(await stat(page, name), Number.NaN, name);
  assert.equal(await card(page, "A corner of the weights").count(), 0);

  await button(page, "Measure again").dblclick();
  await shown(page, "Measured on this device.");
});

test("pooling and convolution: the window, the marks and the visitor's picture", async (t) => {
  const page = await open(t, "pooling");
  const picture = card(page, "On a picture");
  const canvas = (name) => picture.getByRole("img", { name });
  await shown(page, "48 values in, 12 out");
  await shown(page, "Output, 50 × 37");
  const indices = JSON.parse((await page.getByText("indices: [").innerText()).slice("indices: ".length));
  assert.deepEqual(
    indices.map((index) => index >> 2),
    [...Array(12).keys()],
  );
  await shown(picture, /rescaled from \d+ × \d+ to 200 × 150/);
  await audit(page, "pooling");

  // Black, but for one white pixel.
  const [side, spot] = [200, 6 * 200 + 9];
  const levels = Buffer.alloc(side * side).fill(255, spot, spot + 1);
  const png = await sharp(levels, { raw: { width: side, height: side, channels: 1 } })
    .png()
    .toBuffer();
  await picture.getByLabel("Choose a picture").setInputFiles(file("notes.png", "not a picture"));
  assert.match(await picture.getByRole("alert").innerText(), /“notes.png” is not a picture/);
  const dataTransfer = await page.evaluateHandle(
    ([name, bytes]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], name));
      return transfer;
    },
    [`${MARKUP}.png`, [...png]],
  );
  await canvas("Input").dispatchEvent("drop", { dataTransfer });
  await shown(picture, "Output, 50 × 50");
  await shown(picture, `${MARKUP}.png`);
  assert.equal(await picture.getByRole("alert").count(), 0);
  const redIn = async (name) => (await pixelsOf(canvas(name))).filter((_, index) => index % 4 === 0);
  assert.deepEqual(
    (await redIn("Output")).flatMap((red, index) => (red ? index : [])),
    [1 * 50 + 2],
  );
  const marks = await redIn("Input");
  assert.deepEqual([marks.filter(Boolean).length, marks[spot], marks[4 * 200 + 8], marks[0]], [2500, 255, 0, 255]);

  await page.setViewportSize({ width: WIDTHS.narrow, height: 700 });
  await page.getByLabel("Padding").fill("3");
  const alert = card(page, "Settings").getByRole("alert");
  assert.match(await alert.innerText(), /padding/);
  await inSight(alert);
  await canvas("Output").waitFor({ state: "detached" });
  assert.equal(await page.getByText(/values in|indices: /).count(), 0);
  await audit(page, "pooling-failure");
  await page.getByLabel("Convolve").check();
  await page.getByLabel("Dilation").press("ArrowRight");
  await page.getByLabel("Stride").fill("1");
  await shown(page, "x.conv1d(kernel, { stride: 1, padding: 3, dilation: 2 })");
  await shown(page, "48 values in, 48 out");
  await shown(page, "Output, 200 × 200");
  await page.getByLabel("Average").check();
  await page.getByLabel("Padding").fill("0");
  await shown(page, "Output, 197 × 197");
  assert.equal((await redIn("Output")).filter((red) => red === 16).length, 16);
});

test("training: it stops, resumes and learns", async (t) => {
  const page = await open(t, "training");
  const boundary = page.getByRole("img", { name: /The class that/ });
  await boundary.waitFor();
  await button(page, "Stop").click();
  await shown(page, "Stopped.");
  const [step, loss, before] = [await stat(page, "Step"), await stat(page, "Loss"), await pixelsOf(boundary)];
  assert.ok(step < 600);
  assert.equal(await stat(page, "Step"), step);
  await button(page, "Resume").click();
  await shown(page, "Finished.");
  assert.equal(await stat(page, "Step"), 600);
  assert.ok((await stat(page, "Loss")) < loss);
  assert.ok((await stat(page, "Accuracy")) > 97);
  assert.notDeepEqual(await pixelsOf(boundary), before);
  await audit(page, "training");

  await page.getByLabel("Learning rate").selectOption("0.03");
  for (const data of ["Three rings", "Two moons", "A checkerboard"]) {
    const last = await page.locator("circle").first().getAttribute("cx");
    await page.getByLabel("Data").selectOption(data);
    await page.locator(`circle:first-child:not([cx="${last}"])`).waitFor();
    await shown(page, /^(9\d|100)\.\d%$/);
  }
});
