// Runs a row of cheap float32 ops with the running value in registers. A kernel for each would store and load
// every element once an op, which costs more than the arithmetic. The results have the same bits.
#pragma once

#include <cstdint>

namespace smolder::kernels {

/// The elements that the accumulator holds. One jump on an opcode serves them all.
constexpr int kAccumulatorElements = 48;

struct Instruction {
  /// The accumulator is the left operand, unless the name says `Reversed`. A `Scalar` form follows the
  /// general one, and its operand has one value for all elements, which is not NaN.
  enum Opcode : uint8_t {
    Load,
    Store,
    Add,
    AddScalar,
    Sub,
    SubScalar,
    SubReversed,
    Mul,
    MulScalar,
    Div,
    DivReversed,
    Maximum,
    MaximumScalar,
    Minimum,
    MinimumScalar,
    /// Times the operand, plus the operand of the next instruction, which does nothing else.
    MultiplyAdd,
    Neg,
    Abs,
    Square,
    Round,
    Relu,
    /// The same as their namesakes, by other load instructions. The CPU's prefetcher follows each of those,
    /// and loses a stream that takes turns with another, which halves the speed.
    SecondLoad,
    SecondAdd,
    SecondSub,
    SecondMul,
    /// Stores, and ends the program.
    Return,
  };

  Opcode opcode;
  /// Which of the addresses it reads or writes.
  uint16_t operand = 0;
};

/// The program starts with a `Load`. `count` is a positive multiple of `kAccumulatorElements`.
void accumulate(const Instruction* program, void* const* addresses, int count);

}  // namespace smolder::kernels
