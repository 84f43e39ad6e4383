import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, button, MARKUP, open, pixelsOf, shown } from "./support.js";

const outputOf = (page) => page.getByRole("group", { name: "Output" });

async function type(page, code) {
  await page.getByRole("textbox", { name: "Program" }).press("ControlOrMeta+a");
  await page.keyboard.insertText(code);
}

/** Waits for the worker that a run starts, so that the last run's status is not taken for this one's. */
async function ran(page, start) {
  await Promise.all([page.waitForEvent("worker"), start()]);
  await shown(page, /^(Ran in|Failed)/);
}

async function run(page, code) {
  await type(page, code);
  await ran(page, () => page.keyboard.press("ControlOrMeta+Enter"));
}

async function openPlayground(t) {
  const page = await open(t, "playground");
  await shown(page, "Ran in");
  await shown(page, "SIMD");
  return page;
}

test("every example runs, and shows a tensor or its mistake", async (t) => {
  const page = await openPlayground(t);
  await audit(page, "playground");
  const names = await page.getByRole("group", { name: "Examples" }).getByRole("button").allInnerTexts();
  assert.equal(names.pop(), "A mistake");
  for (const name of names) {
    await ran(page, () => button(page, name).click());
    assert.deepEqual(await page.getByRole("alert").allInnerTexts(), [], name);
    assert.ok((await outputOf(page).locator("table, canvas").count()) > 0, name);
  }
  await audit(page, "playground-map");
  await ran(page, () => button(page, "A mistake").click());
  assert.match(await page.locator(".faulty").innerText(), /batch\.matmul/);
  assert.match(await page.locator(".fault").innerText(), /^ShapeError: matmul.*784/);
  await audit(page, "playground-error");
});

test("tensors are tables and heat maps, and all else is text", async (t) => {
  const page = await openPlayground(t);
  await run(page, "console.log(tensor([[-2, 0], [1, 2]]))");
  assert.deepEqual(await page.getByRole("cell").allInnerTexts(), ["-2", "0", "1", "2"]);
  await page.getByLabel("Heat map", { exact: true }).check();
  const pixels = await pixelsOf(page.getByRole("img", { name: "Heat map of float32 [2, 2]" }));
  assert.deepEqual(
    [3, 7, 11, 15].map((index) => pixels[index]),
    [255, 0, 128, 255],
  );
  assert.ok(pixels[2] > pixels[0] && pixels[12] > pixels[14], "blue below zero, and orange above");

  await run(
    page,
    `console.log(tensor(NaN), tensor([true]), tensor([2n ** 60n]), ones([1, 1, 1]).quantize(), tensor([3, 1]).topk(1));
console.log(zeros([0, 3]), zeros([100000]), { a: [1n, Infinity] }, ${JSON.stringify(MARKUP)});`,
  );
  assert.deepEqual(await page.getByRole("cell").allInnerTexts(), ["NaN", "true", `${2n ** 60n}`, "1", "3", "0"]);
  await shown(page.locator("pre"), `{ "a": ["1", "Infinity"] } ${MARKUP}`);
  assert.equal(await page.locator("main img").count(), 0);
});

test("errors are shown at their line", async (t) => {
  const page = await openPlayground(t);
  for (const [code, message] of [
    ["1;\nconst = 2;", /^Line 2: SyntaxError/],
    ['\n\nimport x from "left-pad";', /^Line 3: .*cannot import "left-pad"/],
    ['import { nope } from "smolder-tensor";', /smolder-tensor.* nope|'nope'/],
    ["await 0;\nmissing();", /^Line 2: ReferenceError/],
    ["throw null", /^null$/],
  ]) {
    await run(page, code);
    assert.match(await page.getByRole("alert").innerText(), message);
  }
});

test("an endless program is stopped, and the next one runs", async (t) => {
  const page = await openPlayground(t);
  await type(page, "for (let i = 0; ; i++) console.log(i);");
  await button(page, "Run").click();
  await shown(page, "Further output is left out.");
  await button(page, "Stop").click();
  await shown(page, "Stopped.");
  await run(page, "console.log(ones([3]).sum().item() * 14)");
  assert.equal(await outputOf(page).innerText(), "42");
});

test("code from a link waits for the visitor's word", async (t) => {
  const author = await openPlayground(t);
  const code = 'console.log("ça & #?" + 6 * 7)';
  await type(author, code);
  await button(author, "Share").click();
  const link = await author.getByRole("textbox", { name: /^Link/ }).inputValue();

  // In a new tab, and in one that has the demo open.
  for (const page of [await author.context().newPage(), author]) {
    await page.goto(link);
    await shown(page, "This code came from a link");
    await shown(page, "SIMD");
    assert.equal(await page.getByRole("textbox", { name: "Program" }).innerText(), code);
    await page.getByRole("link", { name: "Real models" }).click();
    await page.getByRole("link", { name: "Playground" }).click();
    await shown(page, "This code came from a link");
    if (page === author) await audit(page, "playground-shared");
    assert.equal(await outputOf(page).innerText(), "");
    assert.equal(await button(page, "Stop").count(), 0);
    await button(page, "Run this code").click();
    await shown(outputOf(page), "ça & #?42");
  }
});
