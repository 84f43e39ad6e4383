// smolder-tensor/onnx, imported late, beside live tensors and running threads.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { encodeModel } from "../../bench/peers/onnx-writer.js";
import { currentNode } from "../../scripts/lib/engines.js";
import { ISOLATION } from "../../scripts/lib/serve.js";
import { app, exec, node, pageFor, serveDuring, tool, visit, write } from "./support.js";

const model = encodeModel({
  inputs: ["x"],
  nodes: [{ op: "MatMul", inputs: ["x", "x"], outputs: ["y"] }],
  outputs: ["y"],
});

const program = (entry) =>
  write(
    `late-${entry.replace(/\W/g, "-")}.js`,
    `import { features, init, ones } from "${entry}";
    import { report } from "./compute.js";
    async function run() {
      await init({ threads: 2 });
      const x = ones([200, 200]).matmul(ones([200, 200]));
      const { loadOnnx } = await import("smolder-tensor/onnx");
      const { y } = (await loadOnnx(Uint8Array.of(${model}))).forward({ x });
      return [y.mean().item(), features().threads];
    }
    report(run()).then(() => console.log(JSON.stringify(globalThis.outcome)));`,
  );
const [plain, inline] = ["smolder-tensor", "smolder-tensor/inline"].map(program);
const RIGHT = [200 ** 3, 2];

test("Node, Deno and Bun", async () => {
  const deno = [tool(".bin/deno"), "run", "--allow-read", "--no-prompt"];
  for (const [command, ...args] of [[process.execPath], [currentNode()], deno, [tool(".bin/bun"), "--no-install"]])
    for (const script of [plain, inline]) assert.deepEqual(JSON.parse(await exec(command, [...args, script])), RIGHT);
});

async function assertRunsAt(t, folder, page) {
  const { outcome } = await visit(`${await serveDuring(t, { "/": folder }, ISOLATION)}/${page}`);
  assert.deepEqual(outcome, RIGHT);
}

test("Vite", async (t) => {
  write("index.html", `<script type="module" src="./${plain}"></script>`);
  await node(tool("vite/bin/vite.js"), "build", "--outDir", "late-vite");
  await assertRunsAt(t, join(app, "late-vite"), "index.html");
});

test("webpack", async (t) => {
  const script = `require("webpack")({ mode: "production", entry: "./${plain}", performance: false }, (error, stats) => {
    console.log(JSON.stringify([error, stats.toJson().errors, stats.toJson().warnings]));
  });`;
  assert.deepEqual(JSON.parse(await node(write("late-webpack.cjs", script))), [null, [], []]);
  await assertRunsAt(t, app, pageFor("dist/main.js", ""));
});

test("esbuild, with smolder-tensor/inline", async (t) => {
  await build({ absWorkingDir: app, entryPoints: [inline], outfile: "late.js", bundle: true, format: "esm" });
  await assertRunsAt(t, app, pageFor("late.js"));
});

test("the core's wasm has none of ONNX's names", () => {
  const wasm = readFileSync(join(app, "node_modules/smolder-tensor/dist/smolder.wasm"), "latin1");
  assert.doesNotMatch(wasm, /SequenceInsert|MatMulNBits|then_branch/);
});
