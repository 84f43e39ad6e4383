#include "kernels/elementwise/accumulator.h"

#include <array>

#include "simd/lanes.h"

namespace smolder::kernels {
namespace {

using namespace simd;

constexpr int kVectors = kAccumulatorElements / kLanes<float>;

/// The compiler would go through memory backwards, which misleads the prefetcher.
SMOLDER_INLINE void keepOrder() { asm volatile("" ::: "memory"); }

struct Accumulator {
  /// `function` takes a vector of the accumulator and its place, and gives the new one.
  template <class Function>
  SMOLDER_INLINE void update(Function function) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      vectors[v] = function(vectors[v], v * kLanes<float>);
      keepOrder();
    }
  }

  SMOLDER_INLINE void storeTo(float* to) const {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      store(to + v * kLanes<float>, vectors[v]);
      keepOrder();
    }
  }

  F32 vectors[kVectors];
};

/// Adding a bias or a residual, and clamping. It follows many a convolution, and so has a loop with no jumps.
bool runsAsAddAndClamp(const Instruction* program, void* const* addresses, int count) {
  using enum Instruction::Opcode;
  const Instruction* step = program;
  for (const Instruction::Opcode opcode : {Add, MaximumScalar, MinimumScalar, Return}) {
    if ((++step)->opcode != opcode) return false;
  }
  const auto operand = [&](int index) { return static_cast<float*>(addresses[program[index].operand]); };
  const auto [x, addend, out] = std::array{operand(0), operand(1), operand(4)};
  const F32 low = load(operand(2));
  const F32 high = load(operand(3));
  for (int first = 0; first < count; first += 16) {
#pragma unroll
    for (int i = 0; i < 16; i += 4)
      store(out + first + i, fastMin(fastMax(load(x + first + i) + load(addend + first + i), low), high));
  }
  return true;
}

}  // namespace

void accumulate(const Instruction* program, void* const* addresses, int count) {
  if (runsAsAddAndClamp(program, addresses, count)) return;
  Accumulator values{};
  int first = 0;
  const auto* source = static_cast<const float*>(addresses[program->operand]);
  const auto begin = [&] [[gnu::always_inline]] () {
    values.update([from = source + first](F32, int i) { return load(from + i); });
    return program + 1;
  };
  for (const Instruction* next = begin();;) {
    const Instruction instruction = *next++;
    auto* const start = static_cast<float*>(addresses[instruction.operand]);
    float* const in = start + first;
    const auto with = [&] [[gnu::always_inline]] (auto op) {
      values.update([&](F32 x, int i) { return op(x, load(in + i)); });
    };
    // Other offsets from another address, or the compiler would merge a case with its namesake.
    const auto withSecond = [&] [[gnu::always_inline]] (auto op) {
      const float* before = in - 1;
      asm("" : "+r"(before));
      values.update([&](F32 x, int i) { return op(x, load(before + i + 1)); });
    };
    const auto withScalar = [&] [[gnu::always_inline]] (auto op) {
      values.update([&, scalar = load(start)](F32 x, int) { return op(x, scalar); });
    };
    switch (instruction.opcode) {
      case Instruction::Load: with([](F32, F32 y) { return y; }); break;
      case Instruction::Store: values.storeTo(in); break;
      case Instruction::Add: with([](F32 x, F32 y) { return x + y; }); break;
      case Instruction::AddScalar: withScalar([](F32 x, F32 y) { return x + y; }); break;
      case Instruction::Sub: with([](F32 x, F32 y) { return x - y; }); break;
      case Instruction::SubScalar: withScalar([](F32 x, F32 y) { return x - y; }); break;
      case Instruction::SubReversed: with([](F32 x, F32 y) { return y - x; }); break;
      case Instruction::Mul: with([](F32 x, F32 y) { return x * y; }); break;
      case Instruction::MulScalar: withScalar([](F32 x, F32 y) { return x * y; }); break;
      case Instruction::Div: with([](F32 x, F32 y) { return x / y; }); break;
      case Instruction::DivReversed: with([](F32 x, F32 y) { return y / x; }); break;
      case Instruction::Maximum: with([](F32 x, F32 y) { return spoiledIf(y != y, fastMax(x, y)); }); break;
      case Instruction::MaximumScalar:
        withScalar(fastMax<F32>);
        if (next->opcode != Instruction::MinimumScalar) break;
        // A clamp, which ends many a convolution, is worth a jump less.
        values.update([high = load(static_cast<float*>(addresses[next++->operand]))](F32 x, int) {
          return fastMin(x, high);
        });
        break;
      case Instruction::Minimum: with([](F32 x, F32 y) { return spoiledIf(y != y, fastMin(x, y)); }); break;
      case Instruction::MinimumScalar: withScalar(fastMin<F32>); break;
      case Instruction::MultiplyAdd: {
        const float* addends = static_cast<float*>(addresses[next++->operand]) + first;
        values.update([&](F32 x, int i) { return madd(x, load(in + i), load(addends + i)); });
        break;
      }
      case Instruction::Neg: values.update([](F32 x, int) { return -x; }); break;
      case Instruction::Abs: values.update([](F32 x, int) { return simd::abs(x); }); break;
      case Instruction::Square: values.update([](F32 x, int) { return x * x; }); break;
      case Instruction::Round: values.update([](F32 x, int) { return nearest(x); }); break;
      case Instruction::Relu: values.update([](F32 x, int) { return fastMax(x, F32{}); }); break;
      case Instruction::SecondLoad: withSecond([](F32, F32 y) { return y; }); break;
      case Instruction::SecondAdd: withSecond([](F32 x, F32 y) { return x + y; }); break;
      case Instruction::SecondSub: withSecond([](F32 x, F32 y) { return x - y; }); break;
      case Instruction::SecondMul: withSecond([](F32 x, F32 y) { return x * y; }); break;
      case Instruction::Return:
        values.storeTo(in);
        first += kAccumulatorElements;
        if (first == count) return;
        next = begin();
        break;
      default: __builtin_unreachable();
    }
  }
}

}  // namespace smolder::kernels
