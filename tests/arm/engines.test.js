// V8, in each of its compilers, and JavaScriptCore on an emulated Arm CPU, whose relaxed instructions differ from x86's.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { requireDebianPackages } from "../../scripts/lib/debian.js";
import { cachedPackages } from "../../scripts/lib/dependencies.js";
import { root } from "../../scripts/lib/run.js";

requireDebianPackages("qemu-user", "libc6-arm64-cross", "libgcc-s1-arm64-cross");
const tools = cachedPackages("arm-engines", join(root, "tests/arm/tools.json"), [], ["--force"]);
const DENO = join(tools, "node_modules/@deno/linux-arm64-glibc/deno");
const BUN = join(tools, "node_modules/@oven/bun-linux-aarch64/bin/bun");

const FILES = ["./tests/arm/relaxed.js", "./tests/api/quant/quantized-products.test.js"];
const deno = (flags) => [DENO, "test", "--allow-all", "--no-check", "--no-lock", `--v8-flags=${flags}`];

const ENGINES = {
  "V8's baseline compiler": deno("--liftoff,--no-wasm-tier-up,--no-wasm-dynamic-tiering"),
  "V8's optimizing compiler": deno("--no-liftoff"),
  JavaScriptCore: [BUN, "test", "--no-install", "--timeout=600000"],
};

const env = { ...process.env, SMOLDER_TEST_THREADS: "1", NO_COLOR: "1", DO_NOT_TRACK: "1", DENO_NO_UPDATE_CHECK: "1" };

test("on Arm", { concurrency: 2 }, (t) =>
  Promise.all(
    Object.entries(ENGINES).map(([name, command]) =>
      t.test(name, async () => {
        const args = ["-L", "/usr/aarch64-linux-gnu", ...command, ...FILES];
        const { code, stdout, stderr } = await promisify(execFile)("qemu-aarch64", args, { cwd: root, env }).catch(
          (error) => error,
        );
        assert.ok(!code && /\b[1-9]\d+ pass/.test(stdout + stderr), stdout + stderr);
      }),
    ),
  ),
);
