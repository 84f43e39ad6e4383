import { FormatError, init, tensor } from "smolder-tensor";
import { loadGguf, loadNpz, loadSafetensors, saveNpz } from "smolder-tensor/io";
import { expect, test } from "vitest";

await init();

const FIXTURES = "/tests/files/fixtures";

test("a relative URL is fetched, with progress", async () => {
  const steps = [];
  const { tensors, metadata } = await loadGguf(`${FIXTURES}/all.gguf`, { onProgress: (step) => steps.push(step) });
  expect([tensors.Q4_K.dtype, tensors.Q4_K.shape, metadata.string]).toEqual(["qint4", [3, 512], "é"]);
  expect(steps.at(-1).loaded).toBe(steps.at(-1).total);
});

test("a File and a blob URL load, and a dead URL is a FormatError", async () => {
  const file = new File([saveNpz({ a: tensor([1, 2]) }, { compress: true })], "arrays.npz");
  const url = URL.createObjectURL(file);
  for (const source of [file, url]) expect((await loadNpz(source)).a.toArray()).toEqual([1, 2]);
  await expect(loadSafetensors(file)).rejects.toThrow(/arrays.npz.*use loadNpz/);
  URL.revokeObjectURL(url);
  await expect(loadNpz(url)).rejects.toThrow(FormatError);
});

test("shards are found beside an index's relative URL", async () => {
  const { tensors } = await loadSafetensors(`${FIXTURES}/partial.index.json`);
  expect([Object.keys(tensors), tensors.int64.shape]).toEqual([["int64"], [2, 3, 5]]);
});

test("headers follow redirects within the page's origin, and are held back from one that leaves it", async () => {
  // vitest.config.js serves these.
  const settings = { headers: { "X-Key": "secret" } };
  const { tensors } = await loadSafetensors("/moved/partial.index.json", settings);
  expect(Object.keys(tensors)).toEqual(["int64"]);
  await expect(loadSafetensors("/moved/partial.index.json")).rejects.toThrow(/HTTP 401/);
  await expect(loadSafetensors("/leaving/partial.index.json", settings)).rejects.toThrow(/HTTP 401.*final URL/);
});
