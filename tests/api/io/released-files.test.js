// Files that a released version saved open, whole. See tests/files/released.js.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";
import { loaderOf } from "../../files/support.js";
import { contentsOf, PARTS, trainee } from "../../files/trainee.js";
import { assertClose } from "../../support/check.js";
import * as lib from "../../support/lib.js";

const releases = new URL("../../files/fixtures/released/", import.meta.url);

for (const version of readdirSync(releases)) {
  const urlOf = (name) => new URL(`${version}/${name}`, releases);
  const load = (name) => loaderOf(name)(urlOf(name));
  const { contents, nextLosses, quantizedLoss } = JSON.parse(readFileSync(urlOf("contents.json"), "utf8"));

  test(`each file of ${version} holds what was saved`, async () => {
    for (const [name, want] of Object.entries(contents)) assert.deepEqual(contentsOf(await load(name)), want, name);
  });

  for (const [name, want] of Object.entries(nextLosses)) {
    test(`a run of ${name} that ${version} saved goes on as it did there`, async () => {
      const run = trainee(name, lib, nn, optim);
      for (const part of PARTS) run[part].loadStateDict(await load(`${name}/${part}.safetensors`));
      // bfloat16 has 8 bits, and versions may round to them at other points.
      assertClose([run.step(), run.step(), run.step()], want, name.endsWith("bfloat16") ? 0.03 : 1e-4);
    });
  }

  test(`a model that ${version} quantized gives the same loss`, async () => {
    const { model, loss } = trainee("Adam", lib, nn, optim);
    model.loadStateDict(await load("quantized-model.safetensors"));
    assertClose([loss().item()], [quantizedLoss], 0.02);
  });
}
