// Attention and RotaryEmbedding of the default domain.
#include "onnx/attention/heads.h"
#include "onnx/operators/support.h"

namespace smolder::onnx {
namespace {

Tensor standardAttention(Call& c) {
  const bool isFlat = c[0].rank() == 3;
  const auto heads = [&](int input, Key count) {
    return isFlat ? splitHeads(c[input], c.integer(count)) : c[input];
  };
  Attention attention{
      .query = heads(0, "q_num_heads"),
      .key = appended(c.optional(4), heads(1, "kv_num_heads")),
      .value = appended(c.optional(5), heads(2, "kv_num_heads")),
      .mask = c.optional(3),
      .scale = c.number("scale", 0),
      .before = c.integer("left_window_size", -1),
      .after = c.flag("is_causal") ? 0 : c.integer("right_window_size", -1),
      .softcap = c.number("softcap", 0),
      .stage = c.wants(3) ? c.integer("qk_matmul_output_mode", 0) : Attention::None,
  };
  requireRank(attention.query, 4, 4, "the query");
  requireRank(attention.key, 4, 4, "the key");
  const int keys = attention.key.shape()[2];
  if (Tensor& mask = attention.mask) {
    requireRank(mask, 1, 4, "the mask");
    if (isInteger(mask.dtype())) mask = cast(mask, DType::Float32);
    const int missing = keys - mask.shape().back();
    if (missing > 0) mask = padDim(mask, mask.rank() - 1, 0, missing, isFloat(mask.dtype()) ? -INFINITY : 0);
  }
  if (c.optional(4)) attention.offset = c[4].shape()[2];
  if (c.optional(6)) {
    const Tensor lengths = perSequence(c[6]);
    attention.offset = sub(lengths, attention.query.shape()[2]);
    attention.mask = bothMasks(attention.mask, lt(iota(keys), lengths));
  }
  const Tensor y = attention.run();
  return c.outputs({isFlat ? mergeHeads(y) : y, attention.key, attention.value, attention.scores});
}

Tensor rotary(const Call& c, const Tensor& cosines, const Tensor& sines, const Tensor& positions) {
  const Tensor& x = c[0];
  requireRank(x, 3, 4);
  requireRank(cosines, 2, 3, "cos_cache");
  const int rotated = 2 * cosines.shape().back();
  // Without a number of heads, each is as wide as what turns.
  const int heads =
      c.integer("num_heads", 0) != 0 ? c.integer("num_heads") : x.shape().back() / std::max(rotated, 1);
  const Tensor split = x.rank() == 3 ? splitHeads(x, heads) : x;
  const int wanted =
      c.integer("rotary_embedding_dim", 0) != 0 ? c.integer("rotary_embedding_dim") : split.shape()[3];
  const auto part = [&](const Tensor& table) { return narrow(table, -1, 0, wanted / 2); };
  const Tensor y = rotateHeads(split, part(cosines), part(sines), positions, c.flag("interleaved"));
  return x.rank() == 3 ? mergeHeads(y) : y;
}

/// A lone position is that of the first token.
Tensor microsoftRotary(Call& c) {
  requireRank(c[0], 3, 4);
  const bool isStart = c[1].rank() < 2 && c[1].size() == 1;
  return rotary(c, c[2], c[3], isStart ? add(iota(c[0].shape().end()[-2]), c[1]) : c[1]);
}

void checkRotary(const Node& node) {
  if (node.integer("is_packed_batching", 0) != 0 || node.number("scale", 1) != 1)
    fail(Fault::Format, "is_packed_batching and scale are not supported");
}

// The softmax is always in float32 or wider.
SMOLDER_OPERATORS(kStandardAttention) = {
    {"Attention", standardAttention,
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale "
     "softcap "
     "softmax_precision",
     kSameRank},
    {"RotaryEmbedding", [](Call& c) { return rotary(c, c[1], c[2], c.optional(3)); },
     "interleaved num_heads rotary_embedding_dim", kSameShape},
    {"com.microsoft.RotaryEmbedding", microsoftRotary,
     "interleaved is_packed_batching num_heads rotary_embedding_dim scale", kSameShape, 1, checkRotary},
};

}  // namespace
}  // namespace smolder::onnx
