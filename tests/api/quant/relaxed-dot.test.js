// The relaxed 8-bit dot product differs between CPUs. The products must be right on each kind.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { features } from "../../support/lib.js";
import { withSignedDot } from "../../support/signed-dot.js";

const { relaxedSimd, threads } = features();
const skipUnless = (applies) => ({ skip: !(applies && relaxedSimd && threads === 1) && "not for this build" });

function passesProducts(flags, settings) {
  const products = fileURLToPath(new URL("./quantized-products.test.js", import.meta.url));
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined, ...settings };
  const { status, stdout, stderr } = spawnSync(process.execPath, [...flags, products], { env });
  assert.equal(status, 0, `${stdout}${stderr}`);
}

test("where it saturates, as on x86 without VNNI", skipUnless(process.arch === "x64"), () => {
  passesProducts(["--no-enable-avx-vnni"]);
});

test("where it is signed, as on Arm", skipUnless(true), (t) => {
  const folder = mkdtempSync(join(tmpdir(), "smolder-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const wasm = join(folder, "signed.wasm");
  const built = process.env.SMOLDER_TEST_WASM ?? new URL(import.meta.resolve("smolder-tensor/smolder-relaxed.wasm"));
  writeFileSync(wasm, withSignedDot(readFileSync(built)));
  passesProducts([], { SMOLDER_TEST_WASM: wasm });
});
