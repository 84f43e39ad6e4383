// What the attention operators share. Queries, keys and values are [batch, heads, position, feature].
#pragma once

#include "graph/call.h"

namespace smolder::onnx {

/// From [batch, position, heads * feature], and back.
Tensor splitHeads(const Tensor& x, int heads);
Tensor mergeHeads(const Tensor& x);

/// `past`, which may be missing, and then `x`.
Tensor appended(const Tensor& past, const Tensor& x);

/// Two masks as one. Each is missing, bool (true shows a key), or floats to add.
Tensor bothMasks(const Tensor& a, const Tensor& b);

/// One number for each sequence, in a shape that broadcasts over its scores.
Tensor perSequence(const Tensor& numbers);

struct Attention {
  /// The stages at which the scores can be given out.
  enum Stage : int8_t { None = -1, Scaled, Capped, Masked, Weights };

  /// Gives the result, and sets `scores`.
  Tensor run();

  Tensor query;
  Tensor key;
  Tensor value;
  Tensor mask;
  /// 0 stands for one over the root of the number of features.
  double scale = 0;
  /// The position of the first query among the keys: a weak number, or from `perSequence`.
  Tensor offset = 0;
  /// How far a query sees before and after its position, or -1 for no limit.
  int before = -1;
  int after = -1;
  double softcap = 0;
  /// For each head, a score that takes weight and has no value. It may be missing.
  Tensor sinks;
  int stage = None;
  Tensor scores;
};

/// Rotates `x` by the rows of two tables at `positions`, which broadcast to [batch, position]. Without
/// positions, the tables are [batch, position, pairs].
Tensor rotateHeads(const Tensor& x, const Tensor& cosines, const Tensor& sines, const Tensor& positions,
                   bool isInterleaved);

}  // namespace smolder::onnx
