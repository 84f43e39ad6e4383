import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, button, inSight, link, MARKUP, open, pixelsOf, shown } from "./support.js";

const outputOf = (page) => page.getByRole("group", { name: "Output" });
const editorOf = (page) => page.getByRole("textbox", { name: "Program" });

async function type(page, code) {
  await editorOf(page).press("ControlOrMeta+a");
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

test("a heat map loses no sign, lone value or NaN, and a table no digit", async (t) => {
  const page = await openPlayground(t);
  await run(
    page,
    `const steps = arange(0, 512);
console.log(steps.unsqueeze(1).add(steps).remainder(2).mul(2).sub(1));
const lone = (value) => tensor(new Float32Array(999 * 999).fill(value, 1000, 1001), { shape: [999, 999] });
console.log(lone(-3), lone(NaN), ones([5000, 2]), ones([100000]), tensor([12497500, 1 / 3, 1e-7]));`,
  );
  const maps = await page.getByRole("img", { name: /^Heat map/ }).all();
  const colorsOf = async (map) => {
    const pixels = await pixelsOf(map);
    const counts = [0, 0, 0];
    for (let at = 0; at < pixels.length; at += 4) {
      const color = pixels.slice(at, at + 3);
      if (pixels[at + 3] === 255) counts[color.indexOf(Math.max(...color))]++;
    }
    return counts;
  };
  assert.deepEqual(await colorsOf(maps[0]), [256 * 128, 0, 256 * 128], "orange and blue");
  assert.deepEqual(await colorsOf(maps[1]), [0, 0, 9], "a blue speck in the corner");
  assert.deepEqual(await colorsOf(maps[2]), [0, 9, 0], "a green one");
  await shown(page, "Green is NaN.");
  await audit(page, "playground-maps");
  await page.setViewportSize({ width: 320, height: 700 });
  for (const map of maps) {
    const [box, { width, height }] = [
      await map.boundingBox(),
      await map.evaluate(({ width, height }) => ({ width, height })),
    ];
    assert.ok(box.width >= Math.max(40, width) && box.height >= Math.max(40, height), JSON.stringify(box));
  }
  assert.deepEqual(await page.getByRole("cell").allInnerTexts(), ["12497500", "0.333", "1.00e-7"]);
  await page.getByLabel("All digits").last().check();
  assert.deepEqual(await page.getByRole("cell").allInnerTexts(), ["12497500", "0.33333334", "1e-7"]);
});

test("what is typed outlasts a reload, an example, and the way back to a link", async (t) => {
  const page = await openPlayground(t);
  const drafts = page.getByLabel("Your drafts");
  await type(page, "// first");
  await page.reload();
  await shown(editorOf(page), "// first");
  await ran(page, () => button(page, "SVD").click());
  await type(page, "// second");
  await drafts.selectOption({ index: 1 });
  await shown(editorOf(page), "// first");

  await page.goto(`${page.url()}?code=linked`);
  await shown(editorOf(page), "linked");
  await type(page, "linked, and edited");
  await link(page, "Real models").click();
  await page.goBack();
  await shown(editorOf(page), "linked, and edited");
  await page.reload();
  await shown(editorOf(page), "linked, and edited");
  await shown(page, "This code came from a link");

  const other = await page.context().newPage();
  await other.goto(page.url());
  await shown(editorOf(other), "linked, and edited");
  await type(other, "// in another tab");
  await page.waitForFunction(() => JSON.stringify(localStorage).includes("another tab"));
  await type(page, "// in this tab");
  await page.reload();
  await shown(editorOf(page), "// in this tab");
  assert.equal(await drafts.getByRole("option").count(), 4);
  page.once("dialog", (dialog) => dialog.accept());
  await button(page, "Delete").click();
  await shown(page, "Ran in");
  assert.doesNotMatch(await drafts.innerText(), /in this tab/);
});

test("where the browser stores nothing, the page asks before it is left", async (t) => {
  const refuse = () => Object.defineProperty(globalThis, "localStorage", { get: () => assert.fail() });
  const page = await open(t, "playground", { prepare: (context) => context.addInitScript(refuse) });
  await shown(page, "Ran in");
  await type(page, "// unsaved");
  await shown(page, "does not store your drafts");
  const [dialog] = await Promise.all([page.waitForEvent("dialog"), page.close({ runBeforeUnload: true })]);
  assert.equal(dialog.type(), "beforeunload");
  await dialog.accept();
});

test("Enter takes no suggestion that was not chosen, and Share copies every time", async (t) => {
  const page = await openPlayground(t);
  const suggestions = page.getByRole("listbox");
  for (const [start, keys, code] of [
    ["2 * Math.P", ["I", "Enter"], "2 * Math.PI\n"],
    ["x.ma", ["x", "Enter"], "x.max\n"],
    ["x.matm", ["u", "ArrowDown", "Enter"], "x.matmul"],
  ]) {
    await type(page, start);
    await page.keyboard.press(keys[0]);
    await suggestions.waitFor();
    if (start.includes("Math")) assert.doesNotMatch(await suggestions.innerText(), /maxPool/);
    // The editor ignores keys that come right after its list has opened.
    await page.waitForTimeout(150);
    for (const key of keys.slice(1)) await page.keyboard.press(key);
    const lines = await page.locator(".cm-line").allTextContents();
    assert.equal(lines.map((line) => line.trim()).join("\n"), code);
  }

  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  for (let press = 0; press < 2; press++) {
    await page.evaluate(() => navigator.clipboard.writeText("something else"));
    await button(page, "Share").click();
    await page.waitForFunction(() => document.querySelector(".share")?.textContent === "Link copied");
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /#playground\?code=x.matmul$/);
  }
});

test("errors are shown at their line", async (t) => {
  const page = await openPlayground(t);
  for (const [code, message] of [
    ["1;\nconst = 2;", /^Line 2: SyntaxError/],
    ['\n\nimport x from "left-pad";', /^Line 3: .*cannot import "left-pad"/],
    ['import {\n  ones,\n  nope,\n} from "smolder-tensor";', /^Line 3: .*smolder-tensor has no export named nope/],
    ["async function main() {\n  await init();\n  ones([2]).add(ones([3]));\n}\nmain();", /^Line 3: ShapeError/],
    ['new Blob(["a"]).text().then(() => {\n  missing();\n});', /^Line 2: ReferenceError/],
    ["for (let i = 0; i < 300; i++) console.log(i);\nsetTimeout(() => missing(), 50);", /^Line 2: ReferenceError/],
    [`${"//\n".repeat(200)}missing();${"\n//".repeat(200)}`, /^Line 201: ReferenceError/],
    ["await 0;\nmissing();", /^Line 2: ReferenceError/],
    ["throw null", /^null$/],
  ]) {
    await run(page, code);
    assert.match(await page.getByRole("alert").innerText(), message);
    await shown(page, /^Failed$/);
    if (code.includes("missing")) await inSight(page.locator(".fault"));
    if (code.includes("300")) await inSight(page.getByRole("alert"));
  }
});

test("an endless program is stopped, and the next one runs", async (t) => {
  const page = await openPlayground(t);
  await type(page, "for (let i = 0; ; i++) console.log(i);");
  await button(page, "Run").click();
  await shown(page, "Further output is left out.");
  await button(page, "Stop").click();
  await shown(page, "Stopped.");
  await type(
    page,
    'async function main() { await new Promise((go) => setTimeout(go, 99)); console.log("Spinning"); for (;;); }\nmain();',
  );
  await button(page, "Run").dblclick();
  await shown(outputOf(page), "Spinning");
  await button(page, "Stop").dblclick();
  await shown(page, "Stopped.");
  await run(page, "const timer = setInterval(() => { clearInterval(timer); console.log('Late'); }, 50)");
  assert.equal(await outputOf(page).innerText(), "Late");
  await run(page, "console.log(ones([3]).sum().item() * 14)");
  assert.equal(await outputOf(page).innerText(), "42");
});

test("code from a link waits for the visitor's word", async (t) => {
  const author = await openPlayground(t);
  const code = 'console.log("ça & #?" + 6 * 7)';
  await type(author, code);
  await button(author, "Share").click();
  const address = await author.getByRole("textbox", { name: /^Link/ }).inputValue();

  // In a new tab, and in one that has the demo open.
  for (const page of [await author.context().newPage(), author]) {
    await page.goto(address);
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
