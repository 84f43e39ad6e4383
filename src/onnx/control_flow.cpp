// The operators that run subgraphs.
#include <utility>

#include "onnx/registry.h"
#include "ops/elementwise/create.h"
#include "ops/shape/join.h"
#include "ops/shape/slice.h"

namespace smolder::onnx {
namespace {

const Graph& bodyOf(const Node& node) { return *node.attribute("body").graph; }
int inputCount(const Graph& graph) { return static_cast<int>(graph.inputs.size()); }
int outputCount(const Graph& graph) { return static_cast<int>(graph.end->inputs.size()); }

/// `hidden` of the subgraph's outputs are not the node's.
void requireSignature(const Node& node, const Graph& subgraph, int inputs, int hidden = 0) {
  const int outputs = static_cast<int>(node.outputs.size()) + hidden;
  if (inputCount(subgraph) == inputs && outputCount(subgraph) >= outputs) return;
  fail(Fault::Format, "its subgraph must have {} inputs and {} outputs, but has {} and {}", inputs, outputs,
       inputCount(subgraph), outputCount(subgraph));
}

Tensor tensorIn(Datum& datum) {
  if (!datum.tensor) fail(Fault::DType, "its subgraph must give a tensor, but gives a sequence or nothing");
  return std::move(datum.tensor);
}

Tensor setOutputs(Call& c, Data outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) c.setOutput(static_cast<int>(i), std::move(outputs[i]));
  return {};
}

/// What the body gave in each iteration, as one tensor. With no iterations, `output` tells what it can.
Tensor stacked(const Tensors& parts, int dim, const Value& output) {
  if (!parts.empty()) return ops::stack(parts, dim);
  Dims shape = output.shape.value_or(Dims());
  for (int& size : shape) size = size == kUnknown ? 0 : size;
  shape.insert(output.shape ? normalizeDim(dim, shape.size() + 1) : 0, 0);
  return ops::zeros(shape, output.dtype.value_or(DType::Float32));
}

Tensor scalarOf(double number, DType dtype) { return ops::full({}, number, dtype); }

void checkIf(const Node& node) {
  requireSignature(node, *node.attribute("then_branch").graph, 0);
  requireSignature(node, *node.attribute("else_branch").graph, 0);
}

Tensor runIf(Call& c) {
  const Key branch = c.scalar(0) != 0 ? Key("then_branch") : Key("else_branch");
  return setOutputs(c, c.run(*c.node.attribute(branch).graph, {}));
}

int carriedCount(const Node& loop) {
  return loop.inputs.size() > 2 ? static_cast<int>(loop.inputs.size()) - 2 : 0;
}

void checkLoop(const Node& node) {
  requireSignature(node, bodyOf(node), 2 + carriedCount(node), 1);
  if (outputCount(bodyOf(node)) <= carriedCount(node))
    fail(Fault::Format, "its body must give back what it is given");
}

Tensor loop(Call& c) {
  const Graph& body = bodyOf(c.node);
  const int carried = carriedCount(c.node);
  const double limit = c.scalar(0, __builtin_inf());
  bool goesOn = c.scalar(1, 1) != 0;
  Data state;
  for (int i = 0; i < carried; ++i) state.push_back(c.take(2 + i));
  std::vector<Tensors> scans(outputCount(body) - 1 - carried);
  const Tensor yes = scalarOf(1, DType::Bool);
  for (int64_t trip = 0; goesOn && static_cast<double>(trip) < limit; ++trip) {
    Data arguments;
    arguments.emplace_back(scalarOf(static_cast<double>(trip), DType::Int64));
    arguments.emplace_back(yes);
    for (Datum& datum : state) arguments.push_back(std::move(datum));
    Data results = c.run(body, std::move(arguments));
    const Tensor condition = tensorIn(results[0]);
    if (condition.size() != 1)
      fail(Fault::Shape, "its body gives a condition of shape {}", condition.shape());
    goesOn = condition.item() != 0;
    for (int i = 0; i < carried; ++i) state[i] = std::move(results[1 + i]);
    for (size_t i = 0; i < scans.size(); ++i) scans[i].push_back(tensorIn(results[1 + carried + i]));
  }
  for (size_t i = 0; i < scans.size(); ++i)
    state.emplace_back(stacked(scans[i], 0, *body.end->inputs[1 + carried + i]));
  return setOutputs(c, std::move(state));
}

/// Version 8 has the sequences' lengths in front.
int firstScanInput(const Node& node) { return node.version < 9 ? 1 : 0; }

void checkScan(const Node& node) {
  const int inputs = static_cast<int>(node.inputs.size()) - firstScanInput(node);
  requireSignature(node, bodyOf(node), inputs);
  const int scanned = node.integer("num_scan_inputs");
  if (scanned < 1 || scanned > inputs || outputCount(bodyOf(node)) < inputs - scanned)
    fail(Fault::Format, "num_scan_inputs is {}, which does not fit its inputs and outputs", scanned);
}

/// One entry of a list attribute, which is 0 where the list has none.
int settingAt(const Call& c, Key key, size_t index) {
  const Numbers list = c.numbers(key);
  return index < list.size() ? clampedToInt(list[index]) : 0;
}

/// `inputs` are the states, then the tensors to scan. Gives the final states, then the scanned outputs.
Tensors scanOnce(Call& c, const Tensors& inputs) {
  const Graph& body = bodyOf(c.node);
  const size_t states = inputs.size() - c.integer("num_scan_inputs");
  const Key directions = c.version() < 9 ? Key("directions") : Key("scan_input_directions");
  std::vector<Tensors> steps;
  for (size_t i = states; i < inputs.size(); ++i) {
    steps.push_back(ops::unbind(inputs[i], settingAt(c, "scan_input_axes", i - states)));
    if (steps.back().size() != steps[0].size())
      fail(Fault::Shape, "its inputs have {} and {} steps", steps[0].size(), steps.back().size());
  }
  const size_t length = steps[0].size();
  const auto placeOf = [&c, length](Key key, size_t index, size_t step) {
    return settingAt(c, key, index) != 0 ? length - 1 - step : step;
  };
  Tensors outputs(inputs.begin(), inputs.begin() + static_cast<int>(states));
  std::vector<Tensors> scans(outputCount(body) - states, Tensors(length));
  for (size_t step = 0; step < length; ++step) {
    Data arguments;
    for (Tensor& state : outputs) arguments.emplace_back(std::move(state));
    for (size_t i = 0; i < steps.size(); ++i)
      arguments.emplace_back(std::move(steps[i][placeOf(directions, i, step)]));
    Data results = c.run(body, std::move(arguments));
    for (size_t i = 0; i < states; ++i) outputs[i] = tensorIn(results[i]);
    for (size_t i = 0; i < scans.size(); ++i)
      scans[i][placeOf("scan_output_directions", i, step)] = tensorIn(results[states + i]);
  }
  for (size_t i = 0; i < scans.size(); ++i)
    outputs.push_back(stacked(scans[i], settingAt(c, "scan_output_axes", i), *body.end->inputs[states + i]));
  return outputs;
}

/// Version 8 scans each item of a batch for its own length, and pads the outputs with zeros.
Tensor scanBatch(Call& c) {
  const Tensors inputs = c.inputs(1);
  const size_t states = inputs.size() - c.integer("num_scan_inputs");
  if (inputs.back().rank() < 2) fail(Fault::Shape, "a scanned input has shape {}", inputs.back().shape());
  const int batch = inputs.back().shape()[0], longest = inputs.back().shape()[1];
  std::vector<Tensors> items(outputCount(bodyOf(c.node)));
  for (int item = 0; item < batch; ++item) {
    const int length = c.optional(0) ? clampedToInt(ops::select(c[0], 0, item).item()) : longest;
    Tensors own;
    for (const Tensor& input : inputs) {
      const Tensor part = ops::select(input, 0, item);
      own.push_back(own.size() < states ? part : ops::narrow(part, 0, 0, length));
    }
    own = scanOnce(c, own);
    for (size_t i = 0; i < own.size(); ++i) {
      if (i >= states)
        own[i] = ops::cat({own[i], ops::zeros(own[i].shape().with(0, longest - length), own[i].dtype())}, 0);
      items[i].push_back(own[i]);
    }
  }
  Tensors outputs;
  for (const Tensors& parts : items) outputs.push_back(ops::stack(parts, 0));
  return c.outputs(std::move(outputs));
}

Tensor sequenceMap(Call& c) {
  const size_t length = c.sequence(0).size();
  std::vector<Tensors> outputs(c.outputCount());
  for (size_t item = 0; item < length; ++item) {
    Data arguments;
    for (int i = 0; i < c.inputCount(); ++i) {
      if (c.datum(i).sequence && c.sequence(i).size() != length)
        fail(Fault::Shape, "its sequences have {} and {} items", length, c.sequence(i).size());
      arguments.emplace_back(c.datum(i).sequence ? c.sequence(i)[item] : c[i]);
    }
    Data results = c.run(bodyOf(c.node), std::move(arguments));
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i].push_back(tensorIn(results[i]));
  }
  for (int i = 0; i < c.outputCount(); ++i) c.setOutput(i, Datum(std::move(outputs[i])));
  return {};
}

void checkSequenceMap(const Node& node) {
  requireSignature(node, bodyOf(node), static_cast<int>(node.inputs.size()));
}

SMOLDER_OPERATORS(kControlFlow) = {
    {"If", runIf, "then_branch{} else_branch{}", 0, 1, checkIf},
    {"Loop", loop, "body{}", 0, 1, checkLoop},
    {"Scan", scanBatch, "body{} num_scan_inputs directions", 0, 8, checkScan},
    {"Scan", [](Call& c) { return c.outputs(scanOnce(c, c.inputs())); },
     "body{} num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
     0, 9, checkScan},
    {"SequenceMap", sequenceMap, "body{}", 0, 17, checkSequenceMap},
};

}  // namespace
}  // namespace smolder::onnx
