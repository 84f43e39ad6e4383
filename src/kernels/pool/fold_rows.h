// The maximum or the sum of a few blocks of float32 rows, element by element.
#pragma once

namespace smolder::kernels {

struct RowBlock {
  float* data;
  int pitch;
};

/// The same for `count` neighbours, at least four. A maximum drops a NaN.
float foldRun(bool isSum, const float* run, int count);

/// The same for `count` runs of any `length`, which start `step` apart. Sums are multiplied by `scale`.
void foldRuns(bool isSum, float* out, const float* runs, int count, int length, int step, float scale);

/// Takes the blocks one by one, and folds them four at a time. It does not allocate.
class RowFolder {
 public:
  static constexpr int kMostBlocks = 4;

  struct Shape {
    int rows;
    int length;
    /// Whether only every other element of a block's rows is wanted. That needs two to four blocks, each one
    /// element after the last.
    bool skips = false;
  };

  /// `scratch` and the same again after `scratchSize` floats each hold a block of whole rows.
  RowFolder(bool isSum, float* scratch, int scratchSize)
      : isSum_(isSum), scratch_(scratch), scratchSize_(scratchSize) {}

  void begin(Shape shape) {
    shape_ = shape;
    count_ = 0;
  }
  void add(RowBlock block);
  /// Sums are multiplied by `scale`. `out` may not overlap a block.
  void finish(RowBlock out, float scale);

  /// A maximum drops a NaN. This tells whether one may have been among the blocks, and starts afresh.
  bool takeSuspicion() {
    const bool was = isSuspect_;
    isSuspect_ = false;
    return was;
  }

 private:
  void fold(RowBlock out, Shape shape, float scale);

  bool isSum_;
  bool isSuspect_ = false;
  float* scratch_;
  int scratchSize_;
  Shape shape_{};
  RowBlock blocks_[kMostBlocks]{};
  int count_ = 0;
};

}  // namespace smolder::kernels
