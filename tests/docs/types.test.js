// Type-checks every code sample against the built declarations, as a user's strict project would.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as io from "smolder-tensor/io";
import { root } from "../../scripts/lib/run.js";
import * as lib from "../support/lib.js";
import { read, samples } from "./samples.js";

/** Programs that must compile, and with `@ts-expect-error`, lines that must not. */
const USES = `
import { type Tensor, ones } from "smolder-tensor";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";

const x: Tensor = ones([2]);
const model = new nn.Linear(2, 1);
const optimizers: optim.Optimizer[] = [new optim.Adam(model), new optim.LBFGS(new Map([["model", model]]))];
for (const optimizer of optimizers) optimizer.minimize(() => model.forward(x), { clipNorm: 1 });
export const first: number = x.data()[0];
export const total: number = [...x.data()].reduce((a, b) => a + b, 0);
export const wide: bigint = x.cast("int64").data<BigInt64Array>()[0];
export const floats: Float32Array = x.data();
export const isSmall: boolean = x.sum().item() < 0.1;
model.freeze(/bias/, "weight").quantize({ bits: 4, overrides: [{ match: /weight/, bits: 8 }, { match: () => true, skip: true }] });
// @ts-expect-error
export const text: string = x.data()[0];
// @ts-expect-error
optimizers[0].minimize(() => x, { clipNorms: 1 });
`;

/** Declares what samples have in scope. */
function globals() {
  const declared = (entry, names) => names.map((name) => `declare const ${name}: typeof import("${entry}").${name};`);
  return [
    ...declared("smolder-tensor", Object.keys(lib)),
    ...declared("smolder-tensor/io", Object.keys(io)),
    'type Tensor = import("smolder-tensor").Tensor;',
  ].join("\n");
}

test("every sample, and what users write most, passes tsc --strict", () => {
  const folder = join(root, "build", "sample-types");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const write = (name, text) => writeFileSync(join(folder, name), text);
  for (const { place, language, tag, code } of samples()) {
    // Those are fragments, which use a page's own variables or other packages.
    if (tag === "no-run") continue;
    // A call that is shown to throw may well be one that the types forbid.
    const text = code.replace(/^.*\/\/ throws .*$/gm, "// @ts-ignore\n$&");
    const imports = ["nn", "optim"]
      .filter((name) => !code.includes(`* as ${name} `))
      .map((name) => `import * as ${name} from "smolder-tensor/${name}";`);
    write(
      `${place.replace(/\W/g, "-")}.${language.startsWith("t") ? "ts" : "js"}`,
      [text, ...imports, "export {};"].join("\n"),
    );
  }
  write("uses.ts", USES);
  write("globals.d.ts", globals());
  const compilerOptions = { ...JSON.parse(read("tsconfig.json")).compilerOptions, noImplicitOverride: false };
  write("tsconfig.json", JSON.stringify({ compilerOptions }));
  const tsc = join(root, "node_modules/typescript/bin/tsc");
  const { status, stdout } = spawnSync(process.execPath, [tsc, "--project", folder], { encoding: "utf8" });
  // JavaScript samples have nowhere to state the types of their own functions' parameters.
  const errors = stdout.split(/\n(?! )/).filter((line) => line && !/\.js\(.*error TS70(06|31)/.test(line));
  assert.deepEqual(errors, []);
  assert.ok(status === 0 || stdout, "tsc did not run");
});
