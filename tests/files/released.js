// Writes one file of each kind with a released build, and what that build held: `node released.js DIST FOLDER`.
// Each folder of fixtures/released/ is written once, and must open in every later version.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { contentsOf, PARTS, SETUPS, trainee } from "./trainee.js";

const [dist, folder] = process.argv.slice(2);
const [lib, io, nn, optim] = await Promise.all(
  ["index", "io", "nn", "optim"].map((name) => import(pathToFileURL(join(dist, `${name}.js`)))),
);
await lib.init({ threads: 1 });
lib.manualSeed(1);

const DTYPES = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float32 float64".split(" ");
const plain = Object.fromEntries(DTYPES.map((dtype) => [dtype, lib.rand([2, 3]).mul(100).cast(dtype)]));
const { bfloat16: _, ...arrays } = plain;

const { tensors: blocks } = await io.loadGguf(readFileSync(new URL("fixtures/all.gguf", import.meta.url)));
const quantized = { offset4: blocks.Q4_1.slice(0), offset8: blocks.Q5_1.slice(0) };
for (const bits of [8, 4])
  for (const mode of ["symmetric", "affine"])
    for (const [name, groups] of Object.entries({ whole: {}, rows: { dim: 0 }, blocks: { blockSize: 4 } }))
      quantized[`${mode}${bits}.${name}`] = lib.randn([3, 7]).quantize({ bits, mode, ...groups });

const contents = {};
function write(name, tensors, bytes = io.saveSafetensors(tensors, { metadata: { note: "é" } })) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), bytes);
  contents[name] = contentsOf(tensors);
}
write("plain.safetensors", plain);
write("quantized.safetensors", quantized);
write("array.npy", { "": plain.float64 }, io.saveNpy(plain.float64));
write("stored.npz", arrays, io.saveNpz(arrays));
write("deflated.npz", arrays, io.saveNpz(arrays, { compress: true }));

const runs = {};
for (const name of Object.keys(SETUPS)) {
  const run = trainee(name, lib, nn, optim);
  for (let step = 0; step < 3; step++) run.step();
  for (const part of PARTS) write(`${name}/${part}.safetensors`, run[part].stateDict());
  runs[name] = [run.step(), run.step(), run.step()];
}
const { model, loss } = trainee("Adam", lib, nn, optim);
model.quantize({ bits: 8 });
write("quantized-model.safetensors", model.stateDict());

const record = { contents, nextLosses: runs, quantizedLoss: loss().item() };
writeFileSync(join(folder, "contents.json"), `${JSON.stringify(record, null, 2)}\n`);
