// Files that cannot run are refused at load, with the cause.
import assert from "node:assert/strict";
import { test } from "node:test";
import { saveNpy, saveSafetensors } from "smolder-tensor/io";
import { loadOnnx } from "smolder-tensor/onnx";
import { memory, ones, tensor } from "../../support/lib.js";
import {
  bools,
  concat,
  encodeModel,
  floats,
  int,
  load,
  longs,
  message,
  node,
  variedModel,
} from "../../support/onnx.js";

async function refuses(model, pattern) {
  const before = memory().tensors;
  const bytes =
    model instanceof Uint8Array ? model : encodeModel({ inputs: ["x"], outputs: ["y"], nodes: [], ...model });
  await assert.rejects(loadOnnx(bytes), { name: "FormatError", message: pattern });
  assert.equal(memory().tensors, before);
}

test("a file that is cut anywhere", async () => {
  // The last opset that the model needs comes last here, so no prefix is a whole model.
  const bytes = encodeModel(variedModel);
  for (let length = 2; length < bytes.length; length += 13)
    await refuses(bytes.subarray(0, length), /truncated|not supported/);
});

test("other formats are named", async () => {
  const text = (content) => new TextEncoder().encode(content);
  await refuses(new Uint8Array(0), /not an ONNX model: it is empty/);
  await refuses(saveSafetensors({ a: ones([3]) }), /loadSafetensors/);
  await refuses(saveNpy(ones([3])), /loadNpy/);
  await refuses(text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"), /Git LFS/);
  await refuses(text("<!DOCTYPE html><html></html>"), /HTML/);
  await refuses(text("\x14\0\0\0ORTM\0\0\0\0"), /ONNX Runtime's own format/);
});

test("every missing operator is listed, with its nodes, before any other fault", async () => {
  const branch = { nodes: [node("t = StringNormalizer x", {}, "inner")], outputs: ["t"] };
  const nodes = [
    node("a = Relu x", { strange: 1 }),
    node("b = ai.onnx.ml.Scaler a", {}, "first"),
    node("c = ai.onnx.ml.Scaler b", {}, "second"),
    node("d = Unheard c"),
    node("y = If d", { then_branch: branch, else_branch: { nodes: [], outputs: ["x"] } }),
  ];
  await refuses({ nodes }, /ai.onnx.ml.Scaler .*"first", "second"; Unheard .*"d"; StringNormalizer .*"inner"/);
  await refuses({ nodes: [node("y = Relu x")], opset: 99 }, /opset 99/);
  await refuses({ nodes: [node("y = SequenceEmpty")], opset: 10 }, /SequenceEmpty \(version 10\)/);
});

test("an attribute that is unknown, missing, of another kind or of an unknown value", async () => {
  await refuses(
    { nodes: [node("y = Relu x", { alpha: 1 }, "act")] },
    /node "act" \(Relu\): the attribute "alpha" is not known/,
  );
  await refuses({ nodes: [node("y = Softmax x", { axis: "last" })] }, /axis must hold numbers/);
  await refuses({ nodes: [node("y = Pad x x", { mode: "mirror" })] }, /mode is "mirror", but must be one of .*reflect/);
  await refuses(
    { nodes: [node("y = If x", {}, "choice")] },
    /node "choice" \(If\): the attribute then_branch is missing/,
  );
  await refuses({ nodes: [node("y = Constant", { value_int: 1, value_float: 0.5 })] }, /one attribute/);
  await refuses({ nodes: [node("y = Constant", { value_int: 0.5 })] }, /wrong kind/);
});

test("strings and other types that are not supported, where they are used", async () => {
  const words = { dtype: "string", shape: [1], fields: [message(6, Uint8Array.of(65))] };
  await refuses({ nodes: [node("y = Identity w")], constants: { w: words } }, /tensor "w" holds strings/);
  await refuses({ nodes: [node("y = Identity x")], inputs: { x: { dtype: "string" } } }, /input "x" holds strings/);
  await refuses({ nodes: [node("y = Constant", { value_string: "a" })] }, /strings/);
  const model = await load({ nodes: [], constants: { unused: words, y: floats([1]) }, outputs: ["y"] });
  assert.deepEqual(model.forward({}).y.toArray(), [1]);
});

test("cycles, and names that are defined never or twice", async () => {
  await refuses({ nodes: [node("y = Add x z", {}, "sum"), node("z = Neg y")] }, /cycle, through node "sum"/);
  const branch = { nodes: [], outputs: ["y"] };
  await refuses({ nodes: [node("y = If x", { then_branch: branch, else_branch: branch })] }, /cycle/);
  await refuses(
    { nodes: [node("y = Add x ghost", {}, "sum")] },
    /node "sum" \(Add\) uses "ghost", which nothing defines/,
  );
  await refuses({}, /"y", which nothing defines/);
  await refuses({ nodes: [node("y = Neg x"), node("y = Abs x")] }, /"y" is defined twice/);
});

test("sizes that overflow, or do not fit the data", async () => {
  const holding = (y) => ({ constants: { y } });
  await refuses(holding({ shape: [2 ** 31, 2 ** 33] }), /fewer than 2\^31 elements/);
  await refuses(holding({ shape: [2n ** 62n, 4] }), /whole numbers/);
  await refuses(holding({ shape: [-1] }), /whole numbers/);
  await refuses(holding({ shape: Array(9).fill(1) }), /limit is 8/);
  await refuses(holding(floats([1, 2], [2 ** 28])), /needs 1073741824 bytes, but has 8/);
  await refuses(holding({ values: floats([1]), indices: longs([4]), shape: [4] }), /out of range/);
  await refuses(concat([int(1, 10), [(7 << 3) | 2], int(1, 2 ** 40).subarray(1)]), /truncated/);
});

function nested(depth) {
  let graph = { nodes: [], outputs: ["x"] };
  for (let level = 0; level < depth; level++) {
    const name = level === depth - 1 ? "y" : `y${level}`;
    graph = {
      nodes: [node(`${name} = If c`, { then_branch: graph, else_branch: { nodes: [], outputs: ["c"] } })],
      outputs: [name],
    };
  }
  return { ...graph, inputs: ["x", "c"] };
}

test("subgraphs nest 32 deep, and no deeper", async () => {
  const model = await load(nested(32));
  assert.equal(model.forward({ x: tensor(7), c: tensor(true) }).y.item(), 7);
  for (const depth of [33, 300]) await refuses(nested(depth), /nested more than 32 deep/);
});

test("functions that call themselves, or multiply without end", async () => {
  const calling = (name, ...nodes) => ({ name, domain: "f", inputs: ["x"], outputs: ["y"], nodes });
  await refuses({ nodes: [node("y = f.A x")], functions: [calling("A", node("y = f.A x"))] }, /nested more than 32/);
  const functions = Array.from({ length: 30 }, (_, i) =>
    i === 0 ? calling("F0", node("y = Neg x")) : calling(`F${i}`, node(`t = f.F${i - 1} x`), node(`y = f.F${i - 1} t`)),
  );
  await refuses({ nodes: [node("y = f.F29 x")], functions }, /too large/);
});

test("a subgraph that does not fit its node", async () => {
  const body = { inputs: ["i"], nodes: [], outputs: ["i"] };
  const constants = { c: bools([1], []) };
  await refuses(
    { constants, nodes: [node("y = Loop - c x", { body })] },
    /must have 3 inputs and 2 outputs, but has 1 and 1/,
  );
  await refuses({ nodes: [node("y = Scan x", { body, num_scan_inputs: 2 })] }, /num_scan_inputs is 2/);
});

test("wrong options", async () => {
  for (const settings of [{ trainable: 1 }, { externalData: "w" }, { skipPasses: "all" }, { train: true }])
    await assert.rejects(load(variedModel, settings), { name: "ArgumentError" });
});
