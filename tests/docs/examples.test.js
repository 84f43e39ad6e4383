// Every public name has an example in its TSDoc.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as lib from "smolder-tensor";
import * as io from "smolder-tensor/io";
import * as nn from "smolder-tensor/nn";
import * as onnx from "smolder-tensor/onnx";
import * as optim from "smolder-tensor/optim";
import { parseSource, read, sourceFiles } from "./samples.js";

const hasTag = (node, tag) => Boolean(node.leadingComments?.some(({ value }) => value.includes(tag)));
const isHidden = (member) =>
  member.accessibility === "private" || member.accessibility === "protected" || hasTag(member, "@internal");

/** Exports, and `Class.member`, that need no further example. */
const settled = new Set();
for (const path of sourceFiles) {
  for (const statement of parseSource(read(path)).program.body) {
    const node = statement.declaration ?? statement;
    const name = (node.id ?? node.declarations?.[0].id)?.name;
    if (hasTag(statement, "@example")) settled.add(name);
    if (node.type !== "ClassDeclaration") continue;
    const owner = path.startsWith("bindings/js/methods/") ? "Tensor" : name;
    for (const member of node.body.body) {
      // A class's example shows its `forward`, and an override is documented where it was first declared.
      if (hasTag(member, "@example") || isHidden(member) || member.override)
        settled.add(`${owner}.${member.key?.name}`);
    }
  }
}

const membersOf = ([name, value]) =>
  Object.getOwnPropertyNames(value.prototype ?? {})
    .filter((member) => member !== "constructor")
    .map((member) => `${name}.${member}`);

for (const [entry, exports] of Object.entries({ core: lib, nn, optim, io, onnx })) {
  test(`every public name of ${entry} has an example`, () => {
    const names = [...Object.keys(exports), ...Object.entries(exports).flatMap(membersOf)];
    assert.ok(names.length > 0);
    assert.deepEqual(
      names.filter((name) => !settled.has(name)),
      [],
    );
  });
}
