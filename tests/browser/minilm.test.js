import { init, scope } from "smolder-tensor";
import { expect, test } from "vitest";
import { MiniLM } from "../../examples/models/minilm.ts";
import { embeddings, texts } from "../models/expected/minilm.json";

await init();

const floatsOf = (base64) => new Float32Array(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer);

test.each([
  ["float", 0.9999],
  ["int8", 0.99],
])("MiniLM in %s is within cosine %f of the reference", async (precision, least) => {
  // vitest.config.js serves the files.
  const model = await MiniLM.load((name) => fetch(`/minilm/${name}`), { precision });
  const rows = scope(() => model.embed(texts).toArray());
  expect(rows).toHaveLength(embeddings.length);
  for (const [index, row] of rows.entries()) {
    const cosine = floatsOf(embeddings[index]).reduce((sum, value, i) => sum + value * row[i], 0);
    expect(cosine).toBeGreaterThanOrEqual(least);
    expect(cosine).toBeLessThan(1.0001);
  }
  model.dispose();
});
