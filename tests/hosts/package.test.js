// The package as npm delivers it.
import assert from "node:assert/strict";
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { root } from "../../scripts/lib/run.js";
import { scriptsOf } from "../../scripts/lib/size.js";
import { app, exec, node, right, tarball, tool, write } from "./support.js";

test("publint is clean", () => exec(tool(".bin/publint"), [tarball, "--strict"]));

test("a page fetches two scripts for the core", async () => assert.equal((await scriptsOf("index")).length, 2));

test("attw is clean", () =>
  exec(tool(".bin/attw"), [tarball, "--no-definitely-typed", "--config-path", join(root, ".attw.json")]));

test("the types check in a strict project that has no others", async () => {
  write(
    "typed.ts",
    `import { init, type Tensor, tensor } from "smolder-tensor";
    import { zeros } from "smolder-tensor/inline";
    import { saveNpy } from "smolder-tensor/io";
    import { Linear } from "smolder-tensor/nn";
    import { Adam } from "smolder-tensor/optim";
    import * as ort from "smolder-tensor/ort";
    const session: ort.InferenceSession = await ort.InferenceSession.create("model.onnx", { executionProviders: ["wasm"] });
    export const data: ort.Tensor.DataType = (await session.run({ x: new ort.default.Tensor("float32", [1]) })).y.data;
    // @ts-expect-error
    ort.env.wasm.numThreads = "2";
    await init();
    const model = new Linear(2, 1);
    const y: Tensor = model.forward(tensor([1, 2]).add(zeros([2])));
    export const loss: number = new Adam(model).minimize(() => y.sum());
    export const bytes: Uint8Array = saveNpy(y);
    // @ts-expect-error
    y.sum(0, { keepdim: true });`,
  );
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2022", types: [] };
  write("tsconfig.json", JSON.stringify({ compilerOptions, files: ["typed.ts"] }));
  await node(join(root, "node_modules/typescript/bin/tsc"));
});

test("an install from a git URL builds the package", async () => {
  const cwd = join(app, "from-git");
  mkdirSync(cwd);
  write("from-git/package.json", JSON.stringify({ private: true, type: "module" }));
  for (const name of ["main.js", "compute.js"]) cpSync(join(app, name), join(cwd, name));
  await exec("npm", ["install", "--no-audit", "--no-fund", `git+${pathToFileURL(root)}`], {
    cwd,
    timeout: 30 * 60_000,
  });
  const script = `process.on("exit", () => console.log(JSON.stringify([outcome, require.resolve("smolder-tensor")]))); import("./main.js");`;
  const [outcome, path] = JSON.parse(await exec(process.execPath, ["-e", script], { cwd }));
  assert.deepEqual(outcome, right(2));
  assert.ok(path.includes("from-git"));
});
