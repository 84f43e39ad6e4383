// The parts of the demo that need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { measure } from "../../bench/lib/measure.js";
import { messageOf } from "../../web/src/lib/problem.ts";
import { ROWS, ratioOf } from "../../web/src/panels/benchmark/rows.ts";
import { isMostlyLatin, passagesOf } from "../../web/src/panels/models/passages.ts";
import { differenceOf } from "../../web/src/panels/onnx/shared.ts";

test("a coarse clock does not shorten a time", async (t) => {
  for (const [step, callMs] of [
    [0.1, 0.59],
    [1, 0.6],
    [1, 1.9],
  ]) {
    let time = 0;
    const now = t.mock.method(performance, "now", () => {
      time += 0.001;
      return step * Math.floor(time / step);
    });
    const ms = await measure(() => {
      time += callMs;
    }, 120);
    now.mock.restore();
    assert.ok(Math.abs(ms / callMs - 1) < 0.011, `${ms} for ${callMs}`);
  }
});

test("a row has a ratio only against all of the chosen peers", () => {
  const [row] = ROWS;
  const ratio = (...peers) =>
    ratioOf(
      [[{ ms: 1 }], ...peers].map((tries) => ({ attempts: { [row.label]: tries } })),
      row,
    );
  assert.equal(ratio([{ ms: 5 }], [{ error: "wrong" }, { ms: 2 }], []), 2);
  assert.equal(ratio([{ ms: 5 }], [{ error: "wrong" }]), undefined);
  assert.equal(ratio([{ ms: 5 }], undefined), undefined);
});

test("passages are short, and hold all of the text", () => {
  const part = fc.oneof(fc.constantFrom(" ", ". ", "\n", "\r\n", "word ".repeat(70), "🍕".repeat(260)), fc.string());
  const bare = (text) => text.replace(/\s/g, "");
  fc.assert(
    fc.property(fc.array(part), (parts) => {
      const texts = passagesOf(parts.join("")).map(({ text }) => text);
      assert.ok(texts.every((text) => text.trim() && [...text].length <= 250));
      assert.equal(bare(texts.join("")), bare(parts.join("")));
    }),
    { seed: 1 },
  );
  assert.deepEqual(["Café at 9 🍕", "Привет", "你好", "---"].map(isMostlyLatin), [true, false, false, false]);
});

test("the largest difference hides no NaN and no other shape", () => {
  const of = (ours, data, shape = [2]) => differenceOf([{ name: "y", shape: [2], data: ours }], { y: { shape, data } });
  assert.deepEqual(of([1, Number.NaN], [1.5, Number.NaN]), { name: "y", difference: 0.5, largest: 1.5 });
  assert.equal(of([Number.NaN, 1], [1, 1]).difference, Infinity);
  assert.equal(of([1, 1], [1, 1], [1, 2]).difference, Infinity);
});

test("a browser's own words are never shown", (t) => {
  t.mock.method(console, "warn", () => {});
  for (const error of [
    new TypeError("raw"),
    new DOMException("raw", "NotReadableError"),
    new Error("raw"),
    "raw",
    null,
  ])
    assert.doesNotMatch(messageOf(error), /raw|null/);
});
