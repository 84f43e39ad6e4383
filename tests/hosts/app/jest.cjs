const lib = require("smolder-tensor");
const { loadNpz, loadSafetensors, saveNpz, saveSafetensors } = require("smolder-tensor/io");
const { Linear } = require("smolder-tensor/nn");
const { loadOnnx } = require("smolder-tensor/onnx");
const { SGD } = require("smolder-tensor/optim");

beforeAll(() => lib.init());

test("computes, and compares tensors by their values", () => {
  expect(lib.tensor([1, 2]).mul(2)).toEqual(lib.tensor([2, 4]));
  expect(lib.tensor([1, 2])).not.toEqual(lib.tensor([1, 3]));
  expect(() => lib.ones([2]).add(lib.ones([3]))).toThrow(lib.ShapeError);
});

test("trains, saves and loads", async () => {
  const model = new Linear(2, 1);
  const before = model.stateDict();
  new SGD(model, { lr: 0.1 }).minimize(() => model.forward(lib.ones([2])).sum());
  const state = model.stateDict();
  expect(state).not.toEqual(before);
  expect((await loadSafetensors(saveSafetensors(state))).tensors).toEqual(state);
  expect(await loadNpz(saveNpz(state, { compress: true }))).toEqual(state);
});

test("runs an ONNX model", async () => {
  const model = await loadOnnx(require.resolve("./relu.onnx"));
  expect(model.forward({ x: lib.tensor([-1, 2]) }).y.toArray()).toEqual([0, 2]);
});
