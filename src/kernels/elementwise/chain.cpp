#include "kernels/elementwise/chain.h"

#include <algorithm>

#include "kernels/convert.h"
#include "kernels/copy.h"
#include "runtime/allocator.h"
#include "runtime/parallel.h"

namespace smolder::kernels {
namespace {

/// Small enough that half a dozen tiles fit the L1 cache, and that the prefetcher runs ahead of the inputs
/// while the later steps work; large enough to repay a kernel's call.
constexpr int kTileBytes = 24 * sizeof(float) * kAccumulatorElements;
/// For one step that needs no buffer.
constexpr int kTileElementsInPlace = 16384;
/// A broadcast input that repeats within this many elements is laid out once, for all tiles.
constexpr int kLongestPeriod = 2048;
/// From here on, ending a tile with each row costs less than gathering the rows.
constexpr int kLongRow = 128;
/// Keeps buffers out of each other's cache sets, and takes the loads that run past a tile's end.
constexpr int kGap = 64;

constexpr int kInput = 1;

}  // namespace

Chain::~Chain() { deallocate(scratch_); }

[[clang::minsize]] Chain::Value Chain::add(const Step& step) {
  const auto value = static_cast<Value>(steps_.size());
  for (int k = 0; k < step.inputCount; ++k) steps_[step.inputs[k]].lastUse = value;
  steps_.push_back(step);
  steps_.back().itemSize = itemSize(step.dtype);
  if (step.inputCount > 0) computing_.push_back(value);
  ++cyclesPerVector_;
  return value;
}

[[clang::minsize]] Chain::Value Chain::read(const Dims& shape, const Strided* operands) {
  Step step{Kind::Dense, operands[kInput].dtype};
  step.data = static_cast<char*>(operands[kInput].data);
  const LoopNest nest(shape, operands, 2);
  if (nest.cols() == size_ && nest.colStride(kInput) == 1) {
    step.isFirstRead = std::ranges::find(steps_, step.data, &Step::data) == steps_.end();
    return add(step);
  }

  step.period = 1;
  for (int level = 0, elements = 1; level < nest.depth(); ++level) {
    elements *= nest.size(level);
    if (nest.stride(level, kInput) != 0) step.period = elements;
  }
  step.kind = step.period <= kLongestPeriod ? Kind::Periodic : Kind::Strided;
  if (step.kind == Kind::Strided && nest.colStride(kInput) == 1 && nest.cols() >= kLongRow) {
    if (rowLength_ == 0) rowLength_ = nest.cols();
    if (rowLength_ == nest.cols() && nest.depth() == 2)
      step.rowBytes = nest.stride(1, kInput) * itemSize(step.dtype);
  }
  step.nest = static_cast<int>(nests_.size());
  nests_.push_back(nest);
  return add(step);
}

[[clang::minsize]] Chain::Value Chain::map(const MapOp& op, DType computeType, const Value* inputs, int count,
                                           const MapParams& params) {
  Step step{Kind::Map, op.givesBool ? DType::Bool : computeType};
  step.inputCount = count;
  for (int k = 0; k < count; ++k) step.inputs[k] = inputs[k];
  step.op = &op;
  step.kernel = op.kernelFor(computeType);
  step.params = &params;
  cyclesPerVector_ += op.cycles;
  return add(step);
}

[[clang::minsize]] Chain::Value Chain::convert(Value value, DType dtype) {
  return steps_[value].dtype == dtype ? value
                                      : add({Kind::Convert, dtype, 1, {static_cast<uint16_t>(value)}});
}

void Chain::store(void* to) { steps_.back().data = static_cast<char*>(to); }

[[clang::minsize]] void Chain::placeBuffers() {
  int widest = 1;
  bool isBuffered = false;
  for (const Step& step : steps_) {
    widest = std::max(widest, itemSize(step.dtype));
    isBuffered |= step.kind != Kind::Dense && &step != &steps_.back();
  }
  tile_ = isBuffered ? kTileBytes / widest : kTileElementsInPlace;

  // A thread's scratch holds each step's address, and then the tiles. A tile is reused after its last use.
  const int count = static_cast<int>(steps_.size());
  const int firstTile = roundUp(count * static_cast<int>(sizeof(void*)), kGap);
  threadBytes_ = firstTile;
  for (int index = 0; index < count; ++index) {
    Step& step = steps_[index];
    if (step.kind == Kind::Periodic) {
      step.buffer = sharedBytes_;
      sharedBytes_ += roundUp((step.period + tile_) * itemSize(step.dtype), kGap) + kGap;
    } else if (step.kind == Kind::Strided || step.data == nullptr) {
      // Inputs are gathered before any step runs, so none takes over a tile.
      for (Step* older = steps_.data(); older != &step && step.buffer == 0 && step.kind != Kind::Strided;
           ++older) {
        if (older->kind == Kind::Periodic || older->buffer == 0 || older->lastUse >= index) continue;
        step.buffer = older->buffer;
        older->lastUse = count;
      }
      if (step.buffer > 0) continue;
      step.buffer = threadBytes_;
      threadBytes_ += kTileBytes + kGap;
    }
  }
}

[[clang::minsize]] void Chain::prepare() {
  compileRows();
  placeBuffers();
  scratch_ = static_cast<char*>(allocate(sharedBytes_ + threadBytes_ * threadCount()));
  for (Value value = 0; value < static_cast<int>(steps_.size()); ++value) {
    Step& step = steps_[value];
    if (step.kind == Kind::Periodic)
      step.data = gather(step, 0, std::min(size_, step.period + tile_), scratch_ + step.buffer);
    if (step.data != nullptr && step.period != 1) moving_.push_back(value);
    for (int thread = 0; thread < threadCount(); ++thread) {
      char* scratch = scratchOf(thread);
      reinterpret_cast<char**>(scratch)[value] = step.data != nullptr ? step.data : scratch + step.buffer;
    }
  }
}

/// Some elements of an input, side by side: in place if they lie so, and else in `buffer`.
char* Chain::gather(const Step& step, int first, int count, char* buffer) const {
  const LoopNest& nest = nests_[step.nest];
  const int size = itemSize(step.dtype);
  for (int done = 0; done < count;) {
    int at[kMaxRank];
    int offset = 0;
    for (int level = 0, rest = first + done; level < nest.depth(); rest /= nest.size(level++)) {
      at[level] = rest % nest.size(level);
      offset += at[level] * nest.stride(level, kInput);
    }
    const Plane from{advance(step.data, offset, size), nest.stride(1, kInput), nest.colStride(kInput)};
    const int cols = std::min(nest.cols() - at[0], count - done);
    if (cols == count && from.colStride == 1) return from.data;
    const int rows = cols == nest.cols() ? std::min(nest.size(1) - at[1], (count - done) / cols) : 1;
    copyPlane({advance(buffer, done, size), cols, 1}, from, rows, cols, size);
    done += rows * cols;
  }
  return buffer;
}

void Chain::run(int begin, int end, int thread) const {
  char* scratch = scratchOf(thread);
  auto* addresses = reinterpret_cast<void**>(scratch);
  const Step* steps = steps_.data();
  for (int first = begin, count; first < end; first += count) {
    count = std::min(tile_, end - first);
    const int row = rowLength_ > 0 ? first / rowLength_ : 0;
    const int col = first - row * rowLength_;
    if (rowLength_ > 0) count = std::min(count, rowLength_ - col);
    for (const Value value : moving_) {
      const Step& step = steps[value];
      if (step.rowBytes != 0) {
        addresses[value] = advance(advance(step.data, row, step.rowBytes), col, step.itemSize);
      } else if (step.kind == Kind::Strided) {
        addresses[value] = gather(step, first, count, scratch + step.buffer);
      } else {
        addresses[value] = advance(step.data, step.period > 0 ? first % step.period : first, step.itemSize);
      }
    }
    // The accumulator takes whole loads, and leaves the last few elements to the steps' own kernels.
    const int accumulated = count - count % kAccumulatorElements;
    for (const Value value : computing_) {
      const Step& step = steps[value];
      void* out = addresses[value];
      if (step.kind == Kind::Convert)
        kernels::convert(out, step.dtype, addresses[step.inputs[0]], steps[step.inputs[0]].dtype, count);
      if (step.kind != Kind::Map) continue;
      const int done = step.program >= 0 ? accumulated : 0;
      if (step.startsProgram && done > 0) accumulate(&instructions_[step.program], addresses, done);
      if (done == count) continue;
      const void* in[kMaxOperands - 1];
      for (int k = 0; k < step.inputCount; ++k) in[k] = static_cast<float*>(addresses[step.inputs[k]]) + done;
      step.kernel(static_cast<float*>(out) + done, in, count - done, *step.params);
    }
  }
}

void Chain::run() const {
  const int tiles = ceilDiv(size_, tile_);
  parallelFor(tiles, int64_t{tile_} * cyclesPerVector_ / 4, [&](int begin, int end, int thread) {
    run(begin * tile_, end == tiles ? size_ : end * tile_, thread);
  });
}

}  // namespace smolder::kernels
