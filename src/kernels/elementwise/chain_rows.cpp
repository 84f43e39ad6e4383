// Finds the rows of a chain's steps that the accumulator can run, and writes their instructions.
#include <algorithm>
#include <cmath>

#include "kernels/elementwise/activations.h"
#include "kernels/elementwise/arithmetic.h"
#include "kernels/elementwise/chain.h"
#include "kernels/elementwise/math.h"
#include "kernels/norm/norms.h"

namespace smolder::kernels {
namespace {

using enum Instruction::Opcode;

/// An op's opcode for each input after the first, or for an op of one input its only opcode.
struct Translation {
  const MapOp& op;
  Instruction::Opcode opcodes[kMaxOperands - 2];
  /// For when the accumulator holds the second of two inputs. `Load` if there is none.
  Instruction::Opcode reversed = Load;
};

const Translation kTranslations[] = {
    {kAdd, {Add}, Add},
    {kSub, {Sub}, SubReversed},
    {kMul, {Mul}, Mul},
    {kDiv, {Div}, DivReversed},
    {kMaximum, {Maximum}},
    {kMinimum, {Minimum}},
    {kClamp, {Maximum, Minimum}},
    {kScaleAndShift, {Sub, MultiplyAdd, MultiplyAdd}},
    {kNeg, {Neg}},
    {kAbs, {Abs}},
    {kSquare, {Square}},
    {kRound, {Round}},
    {kRelu, {Relu}},
};

/// Smaller inputs stay in the L2 cache, and need no prefetching.
constexpr int kLeastStreamedElements = 1 << 16;

/// Itself, if it has no second form.
Instruction::Opcode secondFormOf(Instruction::Opcode opcode) {
  switch (opcode) {
    case Load: return SecondLoad;
    case Add: return SecondAdd;
    case Sub: return SecondSub;
    case Mul: return SecondMul;
    default: return opcode;
  }
}

bool hasScalarForm(Instruction::Opcode opcode) {
  return opcode == Add || opcode == Sub || opcode == Mul || opcode == Maximum || opcode == Minimum;
}

}  // namespace

bool Chain::isScalar(Value value) const {
  const Step& step = steps_[value];
  return step.kind == Kind::Periodic && step.period == 1 && !std::isnan(*reinterpret_cast<float*>(step.data));
}

[[clang::minsize]] std::optional<Bounds> Chain::boundsOf(const void* data) const {
  const Step& step = steps_.back();
  if (computing_.size() != 1 || step.dtype != DType::Float32 || step.data != data) return {};
  if (const Step& x = steps_[step.inputs[0]]; x.kind != Kind::Dense || x.data != data) return {};
  if (step.op == &kRelu) return Bounds{0, INFINITY};
  if (step.op != &kClamp || !isScalar(step.inputs[1]) || !isScalar(step.inputs[2])) return {};
  const auto bound = [&](int k) { return *reinterpret_cast<float*>(steps_[step.inputs[k]].data); };
  return Bounds{bound(1), bound(2)};
}

[[clang::minsize]] bool Chain::compile(Value value, Value held) {
  const Step& step = steps_[value];
  for (const Translation& translation : kTranslations) {
    if (&translation.op != step.op || step.dtype != DType::Float32) continue;
    const bool isReversed = translation.reversed != Load && step.inputs[0] != held && step.inputs[1] == held;
    const int left = isReversed ? 1 : 0;
    if (held >= 0) {
      // The last step's value goes to its tile, unless the accumulator carries it to its only use.
      int uses = 0;
      for (int k = 0; k < step.inputCount; ++k) uses += step.inputs[k] == held ? 1 : 0;
      const bool isCarried = step.inputs[left] == held && uses == 1 && steps_[held].lastUse == value;
      if (!isCarried || steps_[held].data != nullptr)
        instructions_.push_back({Store, static_cast<uint16_t>(held)});
    }
    if (step.inputs[left] != held) instructions_.push_back({Load, step.inputs[left]});
    if (step.inputCount == 1) instructions_.push_back({translation.opcodes[0]});
    for (int k = 1; k < step.inputCount; ++k) {
      const uint16_t operand = step.inputs[k - left];
      const Instruction::Opcode opcode = isReversed ? translation.reversed : translation.opcodes[k - 1];
      const int form = hasScalarForm(opcode) && isScalar(operand) ? 1 : 0;
      instructions_.push_back({static_cast<Instruction::Opcode>(opcode + form), operand});
    }
    return true;
  }
  return false;
}

/// Keeps each input that comes from main memory to an opcode of its own: see `Instruction::SecondLoad`. The
/// instructions from `firstNew` on may take their second forms. Gives false if that is not enough.
[[clang::minsize]] bool Chain::separateStreams(int program, int firstNew) {
  enum Clash : uint8_t { None, OfCached, OfStreams };
  const auto clashOf = [&](int index, Instruction::Opcode opcode) {
    const Step& step = steps_[instructions_[index].operand];
    Clash worst = None;
    // The program's first `Load` has instructions of its own.
    for (int earlier = program + 1; earlier < index; ++earlier) {
      const Step& other = steps_[instructions_[earlier].operand];
      if (instructions_[earlier].opcode == opcode && step.kind == Kind::Dense && other.kind == Kind::Dense &&
          step.data != other.data)
        worst = std::max(worst, step.isFirstRead || other.isFirstRead ? OfStreams : OfCached);
    }
    return worst;
  };
  for (int index = firstNew; index < std::ssize(instructions_) && size_ >= kLeastStreamedElements; ++index) {
    Instruction::Opcode& opcode = instructions_[index].opcode;
    if (clashOf(index, secondFormOf(opcode)) < clashOf(index, opcode)) opcode = secondFormOf(opcode);
    if (clashOf(index, opcode) == OfStreams) return false;
  }
  return true;
}

[[clang::minsize]] void Chain::compileRows() {
  const int count = static_cast<int>(steps_.size());
  Value held = -1;
  int program = 0;
  for (Value value = 0; value <= count; ++value) {
    if (value < count && steps_[value].inputCount == 0) continue;
    const int before = static_cast<int>(instructions_.size());
    const bool isCompiled = value < count && compile(value, held);
    if (isCompiled && (held < 0 || separateStreams(program, before))) {
      steps_[value].program = program;
      steps_[value].startsProgram = held < 0;
      held = value;
    } else if (held >= 0) {
      if (isCompiled) {  // It starts the next program instead.
        instructions_.erase(instructions_.begin() + before, instructions_.end());
        --value;
      }
      instructions_.push_back({Return, static_cast<uint16_t>(held)});
      // One op alone has a tighter loop in its own kernel.
      constexpr size_t kInstructionsOfOneOp = 3;
      if (instructions_.size() - program == kInstructionsOfOneOp) steps_[held].program = -1;
      program = static_cast<int>(instructions_.size());
      held = -1;
    }
  }
}

}  // namespace smolder::kernels
