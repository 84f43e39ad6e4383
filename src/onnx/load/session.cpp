#include "onnx/load/session.h"

#include <utility>

#include "graph/serialize.h"
#include "ops/elementwise/cast.h"

namespace smolder::onnx {
namespace {

struct Session final : Counted {
  Model model;
  Executor executor{model};
  bool isPlanned = false;
};

int failedName = 0;
std::array<double, 2> generator;
RunId runId;

Ref<Session> sessionOf(const Tensor& description) {
  return Ref<Session>::share(static_cast<Session*>(description.storage().derived.get()));
}

Executor& executorFor(Session& session, Numbers outputs) {
  if (!session.isPlanned) session.executor.plan();
  session.isPlanned = true;
  session.executor.choose(outputs);
  return session.executor;
}

WeightUse useOf(const Value* weight);

WeightUse useBy(const Node& user, const Value& weight) {
  using enum WeightUse;
  const bool isMatrix = weight.rank() == 2;
  if (!user.hasTrait(kTakesQuantized) || weight.rank() < 2) return None;
  if (user.is("Transpose")) {  // Of a trainable weight, which cannot be folded.
    const bool swaps = isMatrix && (!user.has("perm") || user.dims("perm") == Dims{1, 0});
    const WeightUse use = swaps && weight.producer == nullptr ? useOf(user.output()) : None;
    return use == Rows ? Columns : use == Columns ? Rows : None;
  }
  if (user.input(0) == &weight)
    return user.is("Gather") && isMatrix && user.integer("axis", 0) == 0 ? Embedding : None;
  if (user.is("LSTM") || user.is("GRU") || user.is("RNN"))
    return user.input(1) == &weight || user.input(2) == &weight ? Columns : None;
  if (user.input(1) != &weight) return None;
  if (user.is("Conv") || (user.is("Gemm") && user.integer("transB", 0) != 0)) return Rows;
  const bool isProduct = user.is("MatMul") || user.is("Gemm");
  return user.is("ConvTranspose") || user.is("Linear") || (isProduct && isMatrix) ? Columns : None;
}

/// All its users must agree.
WeightUse useOf(const Value* weight) {
  if (weight == nullptr || weight->consumers.empty()) return WeightUse::None;
  const auto isByRows = [](WeightUse use) { return use == WeightUse::Rows || use == WeightUse::Embedding; };
  WeightUse use = useBy(*weight->consumers[0], *weight);
  for (const Node* user : weight->consumers)
    if (const WeightUse other = useBy(*user, *weight); other != use) {
      // A table that is tied to a product's weight.
      if (!isByRows(use) || !isByRows(other)) return WeightUse::None;
      use = WeightUse::Embedding;
    }
  return use;
}

Data unflatten(const Tensors& list) {
  Data data;
  for (auto at = list.begin(); at != list.end();) {
    if (const Tensor& tensor = *at++) {
      data.emplace_back(tensor);
    } else if (const int count = clampedToInt(at++->item()); count < 0) {
      data.emplace_back();
    } else {
      data.emplace_back(Tensors(at, at + count));
      at += count;
    }
  }
  return data;
}

/// A weak scalar would take the dtype of whatever the caller combines it with.
Tensor finished(const Tensor& tensor) { return tensor.isWeak() ? ops::cast(tensor, tensor.dtype()) : tensor; }

Tensors flatten(const Data& data) {
  Tensors list;
  for (const Datum& datum : data) {
    list.push_back(datum.tensor ? finished(datum.tensor) : Tensor());
    if (datum.tensor) continue;
    list.push_back(finished(datum.sequence ? static_cast<double>(datum.sequence->items.size()) : -1));
    if (!datum.sequence) continue;
    for (const Tensor& item : datum.sequence->items) list.push_back(finished(item));
  }
  return list;
}

}  // namespace

double operatorAddress(Numbers name, int version) {
  std::string text;
  for (const double byte : name) text.push_back(static_cast<char>(static_cast<int>(byte)));
  return reinterpret_cast<uintptr_t>(findOperator(text, version));
}

double dtypeCode(int dataType) {
  const std::optional<DType> dtype = findDType(dataType);
  return dtype ? static_cast<int>(*dtype) : -1;
}

bool isBuilt(const Tensor& description) { return static_cast<bool>(description.storage().derived); }

void build(const Tensor& description, const Tensors& weights) {
  auto session = Ref<Session>::adopt(new Session());
  deserialize(session->model, description, weights);
  description.storage().derived = Ref<Counted>::adopt(session.leak());
}

Tensors compile(const Tensor& description, PassFilter filter) {
  const Ref<Session> session = sessionOf(description);
  description.storage().derived = {};
  const Node* current = nullptr;
  failedName = 0;
  try {
    optimize(session->model, filter, current);
  } catch (...) {
    if (current != nullptr) failedName = current->name;
    throw;
  }
  Values listed;
  Tensors results = serialize(session->model, listed);
  for (Value* input : session->model.main().inputs) listed.push_back(input);
  std::vector<double> table;
  for (const Value* value : listed) {
    table.push_back(value != nullptr ? value->name : 0);
    const WeightUse use = useOf(value);
    table.push_back(static_cast<int>(use));
    table.push_back(use == WeightUse::Columns ? value->consumers[0]->integer("columns", 0) : 0);
  }
  results.push_back(tensorOf(table, DType::Int32));
  return results;
}

double needsInput(const Tensor& description, Numbers outputs, int input) {
  return executorFor(*sessionOf(description).get(), outputs).needs(input) ? 1 : 0;
}

Tensors run(const Tensor& description, const Tensors& feeds, Numbers outputs, Numbers stream,
            Observer observer) {
  failedName = 0;
  const Ref<Session> session = sessionOf(description);
  Executor& executor = executorFor(*session.get(), outputs);
  Data inputs = unflatten(feeds);
  generator = {stream[0], stream[1]};
  runId = {static_cast<uint32_t>(stream[2]), runId.serial + 1};
  try {
    return flatten(executor.run(std::move(inputs), generator, observer));
  } catch (...) {
    if (executor.current() != nullptr) failedName = executor.current()->name;
    throw;
  }
}

RunId currentRun() { return runId; }
double drawCount() { return generator[1]; }
double failedNode() { return failedName; }

}  // namespace smolder::onnx
