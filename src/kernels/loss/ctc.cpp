// An alignment walks through states: blank, first label, blank, ..., last label, blank. Each step stays,
// moves on by one, or skips a blank between two labels that differ. All chances are logarithms.
#include "kernels/loss/ctc.h"

#include "kernels/norm/softmax.h"
#include "kernels/row_loops.h"
#include "runtime/allocator.h"
#include "simd/logarithm.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Unreachable states before the first, so that it needs no case of its own.
constexpr int kMargin = 2;

/// ln(e^a + e^b + e^c).
template <class V>
[[gnu::noinline]] V either(V a, V b, V c) {
  const V top = fastMax(fastMax(a, b), fastMax(c, everyLane<V>(-0x1p127)));
  return top + log(expNonPositive(a - top) + expNonPositive(b - top) + expNonPositive(c - top));
}

/// One sample's walk, from the start or, over reversed steps and labels, from the end.
template <class T>
class Walk {
 public:
  /// `room` has three rows of `kMargin` more than the states.
  SMOLDER_INLINE Walk(const CtcBatch& batch, int sample, bool isReversed, T* room)
      : batch_(batch),
        index_(sample),
        sample_(batch.samples[sample]),
        states_(2 * sample_.labelCount + 1),
        isReversed_(isReversed),
        skips_(room),
        left_(skips_ + states_ + kMargin),
        arrived_(left_ + states_) {
    for (int state = -kMargin; state < states_; ++state) left_[state] = state == 0 ? 0 : -kInfinity;
    for (int state = 0; state < states_; ++state)
      skips_[state] = state >= 2 && classOf(state) != classOf(state - 2) ? 0 : -kInfinity;
  }

  /// Takes the next step, and gives the chance of being in each state before that step's output counts.
  [[gnu::noinline]] const T* advance(int step) {
    eachVector<T>(0, states_, [&](auto at) SMOLDER_BODY {
      at.store(arrived_, either(at(left_), at(left_ - 1), at(left_ - 2) + at(skips_)));
    });
    const T* logProbs = rowIn(batch_.logProbs, step);
    T top = -kInfinity;
    for (int state = 0; state < states_; ++state) {
      left_[state] = arrived_[state] + logProbs[classOf(state)];
      top = fastMax(top, left_[state]);
    }
    // Chances are kept near 1, where their logarithms have the most digits.
    if (top > -kInfinity) {
      eachVector<T>(0, states_, [&](auto at) SMOLDER_BODY { at.store(left_, at(left_) - top); });
      taken_ += top;
    }
    return arrived_;
  }

  /// The chance of each state with the last step's output, up to a common factor.
  const T* chances() const { return left_; }
  double loss() const {
    return -taken_ - either(splat(left_[states_ - 1]), splat(left_[states_ - 2]), splat<T>(-kInfinity))[0];
  }

  T* rowIn(const void* data, int step) const {
    return rowOf<T>(data, step * batch_.count + index_, batch_.classes);
  }
  int classOf(int state) const {
    return state % 2 == 0 ? batch_.blank : sample_.labels[(isReversed_ ? states_ - 1 - state : state) / 2];
  }

 private:
  const CtcBatch& batch_;
  int index_;
  const CtcSample& sample_;
  int states_;
  bool isReversed_;
  T* skips_;
  T* left_;
  T* arrived_;
  double taken_ = 0;
};

/// The gradient at a class is minus the share of alignments that give it at that step.
template <class T>
T solve(const CtcBatch& batch, int index, void* gradient, T* room) {
  const int steps = batch.samples[index].steps;
  const int states = 2 * batch.samples[index].labelCount + 1;
  T* table = room + 3 * (states + kMargin);
  Walk<T> forward(batch, index, false, room);
  for (int step = 0; step < steps; ++step) {
    forward.advance(step);
    if (gradient != nullptr)
      __builtin_memcpy(rowOf<T>(table, step, states), forward.chances(), states * sizeof(T));
  }
  const T loss = forward.loss();
  if (gradient == nullptr) return loss;

  Walk<T> backward(batch, index, true, room);
  for (int step = steps - 1; step >= 0; --step) {
    const T* ahead = backward.advance(step);
    T* shares = rowOf<T>(table, step, states);
    for (int state = 0; state < states; ++state) shares[state] += ahead[states - 1 - state];
    softmax({batch.dtype, 1, states}, false, shares, shares);
    T* row = forward.rowIn(gradient, step);
    for (int state = 0; state < states; ++state) row[forward.classOf(state)] -= shares[state];
  }
  return loss;
}

}  // namespace

void ctcLosses(const CtcBatch& batch, void* losses, void* gradient) {
  uint64_t room = 0;
  int64_t cycles = 0;
  for (int index = 0; index < batch.count; ++index) {
    const CtcSample& sample = batch.samples[index];
    const uint64_t width = 2 * uint64_t(sample.labelCount) + 1 + kMargin;
    room = fastMax(room, width * (3 + (gradient != nullptr ? sample.steps : 0)));
    cycles = fastMax<int64_t>(cycles, 12 * width * sample.steps);
  }
  room *= itemSize(batch.dtype);
  const Scratch<char> scratch(room * threadCount());
  parallelFor(batch.count, cycles, [&](int begin, int end, int thread) {
    void* own = scratch.data() + room * thread;
    for (int index = begin; index < end; ++index) {
      if (batch.dtype == DType::Float32) {
        static_cast<float*>(losses)[index] = solve(batch, index, gradient, static_cast<float*>(own));
      } else {
        static_cast<double*>(losses)[index] = solve(batch, index, gradient, static_cast<double*>(own));
      }
    }
  });
}

}  // namespace smolder::kernels
