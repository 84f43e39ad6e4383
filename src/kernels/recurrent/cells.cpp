#include "kernels/recurrent/cells.h"

#include <cstring>

#include "kernels/elementwise/activations.h"
#include "kernels/elementwise/arithmetic.h"
#include "kernels/elementwise/math.h"
#include "kernels/row_loops.h"

namespace smolder::kernels {
namespace {

using simd::F32;

constexpr int kCyclesPerGate = 3;

[[gnu::noinline]] void apply(const MapOp& op, int count, float* out, const float* a,
                             const float* b = nullptr) {
  static constexpr MapParams kNone;
  const void* const in[] = {a, b};
  op.float32(out, in, count, kNone);
}

/// One sequence's part of a step.
struct Row {
  Row(const CellStep& step, int index)
      : step(step), index(index), size(step.hiddenSize), width(gateCount(step.cell) * size) {}

  float* state(const float* all) const { return rowOf<float>(all, index, size); }
  float* gates(const float* all) const { return rowOf<float>(all, index, width); }
  float* gate(const float* all, int which) const { return gates(all) + step.gatePositions[which] * size; }
  float* saved() const { return rowOf<float>(step.saved, index, savedCount(step.cell) * size); }
  bool isActive() const { return step.isActive == nullptr || step.isActive[index] != 0; }

  const CellStep& step;
  int index;
  int size;
  int width;
};

void lstmForward(const Row& row, const float* fromHidden, float* cell) {
  const CellStep& step = row.step;
  const int size = row.size;
  apply(kAdd, row.width, row.gates(step.gates), row.gates(step.gates), row.gates(fromHidden));
  float* gates[4];
  for (int k = 0; k < 4; ++k) {
    gates[k] = row.gate(step.gates, k);
    apply(k == 2 ? kTanh : kSigmoid, size, gates[k], gates[k]);
  }
  const auto [input, forget, candidate, output] = gates;
  float* next = row.state(step.next);
  float* squashed = step.saved != nullptr ? row.saved() + size : next;
  float* previous = step.saved != nullptr ? row.saved() : next;
  eachVector<float>(0, size, [&](auto at) SMOLDER_BODY {
    const F32 before = at(cell);
    at.store(previous, before);
    at.store(cell, simd::madd(at(forget), before, at(input) * at(candidate)));
  });
  apply(kTanh, size, squashed, cell);
  apply(kMul, size, next, squashed, output);
}

/// Opens the reset and update gates, and leaves the first times `operand` in `next`.
void gruReset(const Row& row, const float* hiddenShare, const float* operand) {
  const CellStep& step = row.step;
  const int size = row.size;
  float* both = row.gates(step.gates);  // The new gate is last in every order.
  apply(kAdd, 2 * size, both, both, hiddenShare);
  apply(kSigmoid, 2 * size, both, both);
  apply(kMul, size, row.state(step.next), row.gate(step.gates, 0), operand);
}

/// `past` is what the hidden state adds to the new gate.
void gruUpdate(const Row& row, const float* past) {
  const CellStep& step = row.step;
  const int size = row.size;
  float* fresh = row.gate(step.gates, 2);
  float* next = row.state(step.next);
  apply(kAdd, size, fresh, fresh, past);
  apply(kTanh, size, fresh, fresh);
  apply(kSub, size, next, row.state(step.previous), fresh);
  apply(kMul, size, next, next, row.gate(step.gates, 1));
  apply(kAdd, size, next, next, fresh);
}

void gruForward(const Row& row, const float* fromHidden) {
  const float* hiddenShare = row.gate(fromHidden, 2);
  if (row.step.saved != nullptr) std::memcpy(row.saved(), hiddenShare, row.size * sizeof(float));
  gruReset(row, row.gates(fromHidden), hiddenShare);
  gruUpdate(row, row.state(row.step.next));
}

/// `g` is the whole gradient of the next hidden state.
void lstmBackward(const Row& row, const float* g, float* cellGradient, const float* out) {
  const float* gates[4];
  float* results[4];
  for (int k = 0; k < 4; ++k) {
    gates[k] = row.gate(row.step.gates, k);
    results[k] = row.gate(out, k);
  }
  const float* previousCell = row.saved();
  const float* squashedCell = previousCell + row.size;
  eachVector<float>(0, row.size, [&](auto at) SMOLDER_BODY {
    const F32 input = at(gates[0]);
    const F32 forget = at(gates[1]);
    const F32 candidate = at(gates[2]);
    const F32 output = at(gates[3]);
    const F32 squashed = at(squashedCell);
    const F32 gated = at(g) * output;
    const F32 cell = simd::madd(gated, 1 - squashed * squashed, at(cellGradient));
    at.store(results[0], cell * input * candidate * (1 - input));
    at.store(results[1], cell * forget * at(previousCell) * (1 - forget));
    at.store(results[2], cell * input * (1 - candidate * candidate));
    at.store(results[3], gated * squashed * (1 - output));
    at.store(cellGradient, cell * forget);
  });
}

/// Leaves in `g` the part that passes straight to the previous state.
void gruBackward(const Row& row, float* g, const CellGradients& out) {
  const CellStep& step = row.step;
  const float* gates[3];
  float* results[3];
  for (int k = 0; k < 3; ++k) {
    gates[k] = row.gate(step.gates, k);
    results[k] = row.gate(out.fromInput, k);
  }
  const float* previous = row.state(step.previous);
  const float* hiddenShare = row.saved();
  eachVector<float>(0, row.size, [&](auto at) SMOLDER_BODY {
    const F32 reset = at(gates[0]);
    const F32 update = at(gates[1]);
    const F32 fresh = at(gates[2]);
    const F32 taken = at(g) * (1 - update);
    const F32 beforeTanh = taken * (1 - fresh * fresh);
    at.store(results[0], beforeTanh * reset * at(hiddenShare) * (1 - reset));
    at.store(results[1], taken * update * (at(previous) - fresh));
    at.store(results[2], beforeTanh);
    at.store(g, at(g) * update);
  });
  std::memcpy(row.gates(out.fromHidden), row.gates(out.fromInput), 2 * sizeof(float) * row.size);
  apply(kMul, row.size, row.gate(out.fromHidden, 2), results[2], gates[0]);
}

void eachSequence(const CellStep& step, FunctionRef<void(const Row&)> body) {
  parallelFor(step.batch, int64_t{step.hiddenSize} * gateCount(step.cell) * kCyclesPerGate,
              [&](int begin, int end, int) {
                for (int index = begin; index < end; ++index) body(Row(step, index));
              });
}

/// The others keep their state.
[[gnu::noinline]] void eachActiveSequence(const CellStep& step, FunctionRef<void(const Row&)> body) {
  eachSequence(step, [&](const Row& row) {
    if (row.isActive()) return body(row);
    std::memcpy(row.state(step.next), row.state(step.previous), row.size * sizeof(float));
  });
}

}  // namespace

void gruBeforeProduct(const CellStep& step, const float* fromHidden) {
  eachActiveSequence(step, [&](const Row& row) {
    gruReset(row, rowOf<float>(fromHidden, row.index, 2 * row.size), row.state(step.previous));
  });
}

void gruAfterProduct(const CellStep& step, const float* product) {
  eachActiveSequence(step, [&](const Row& row) { gruUpdate(row, row.state(product)); });
}

void cellForward(const CellStep& step, const float* fromHidden, float* cellState) {
  eachActiveSequence(step, [&](const Row& row) {
    float* next = row.state(step.next);
    if (step.cell == Cell::Lstm) {
      lstmForward(row, fromHidden, row.state(cellState));
    } else if (step.cell == Cell::Gru) {
      gruForward(row, fromHidden);
    } else {
      apply(kAdd, row.size, next, row.gates(step.gates), row.gates(fromHidden));
      apply(step.cell == Cell::RnnTanh ? kTanh : kRelu, row.size, next, next);
    }
  });
}

void cellBackward(const CellStep& step, const CellGradients& gradients) {
  eachSequence(step, [&](const Row& row) {
    float* g = row.state(gradients.carried);
    const float* output = row.state(gradients.output);
    const float* product = row.state(gradients.product);
    eachVector<float>(0, row.size,
                      [&](auto at) SMOLDER_BODY { at.store(g, at(g) + at(output) + at(product)); });
    float* out = row.gates(gradients.fromInput);
    if (!row.isActive()) {
      std::memset(out, 0, row.width * sizeof(float));
      std::memset(row.gates(gradients.fromHidden), 0, row.width * sizeof(float));
      return;
    }
    if (step.cell == Cell::Gru) return gruBackward(row, g, gradients);
    if (step.cell == Cell::Lstm) {
      lstmBackward(row, g, row.state(gradients.cellState), gradients.fromInput);
    } else {
      apply(step.cell == Cell::RnnTanh ? kTanhGradient : kReluGradient, row.size, out, row.state(step.next),
            g);
    }
    std::memset(g, 0, row.size * sizeof(float));
  });
}

}  // namespace smolder::kernels
