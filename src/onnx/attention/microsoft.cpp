// The attention operators of com.microsoft.
#include "onnx/attention/heads.h"
#include "onnx/operators/support.h"
#include "ops/norm/norms.h"

namespace smolder::onnx {
namespace {

/// A mask of integers as floats to add. It is [batch, keys] or [batch, queries, keys], with 0 for padding; or
/// where each sequence ends, and perhaps then where each starts.
Tensor paddingMask(const Call& c, const Tensor& given, int batch, int keys) {
  if (!given) return given;
  requireRank(given, 1, 3, "the mask");
  Tensor isShown;
  if (given.rank() == 1) {
    if (given.size() != 2 * batch) requireShape(given, {batch}, "a mask of lengths");
    isShown = lt(iota(keys), perSequence(narrow(given, 0, 0, batch)));
    if (given.size() > batch)
      isShown = bothMasks(isShown, ge(iota(keys), perSequence(narrow(given, 0, batch, batch))));
  } else {
    isShown = unsqueeze(gt(given.rank() == 2 ? unsqueeze(given, 1) : given, 0), 1);
  }
  return where(isShown, zeros({}, DType::Float32), c.number("mask_filter_value", -10000));
}

/// What Attention and MultiHeadAttention do alike. `attention` has the new keys and values, and the bias as
/// its mask.
Tensor attendAfter(const Call& c, Attention& attention, const Tensor& padding, const Tensor& pastKey,
                   const Tensor& pastValue) {
  const int count = attention.key.shape()[2];
  attention.key = appended(pastKey, attention.key);
  attention.value = appended(pastValue, attention.value);
  const Dims& shape = attention.key.shape();
  attention.mask = bothMasks(attention.mask, paddingMask(c, padding, shape[0], shape[2]));
  attention.scale = c.number("scale", 0);
  attention.offset = shape[2] - count;
  if (c.flag("unidirectional") && attention.query.shape()[2] > 1) attention.after = 0;
  return mergeHeads(attention.run());
}

/// Attention after its product: queries, keys and values side by side, a mask, the past and a bias.
Tensor packedAttention(Call& c) {
  const Tensor& x = c[0];
  requireRank(x, 3, 3);
  const Dims sizes =
      c.has("qkv_hidden_sizes") ? c.dims("qkv_hidden_sizes") : Dims::filled(3, x.shape()[2] / 3);
  requireCount("qkv_hidden_sizes", sizes.size(), 3);
  const double lengths[] = {1.0 * sizes[0], 1.0 * sizes[1], 1.0 * sizes[2]};
  Tensors parts = split(x, lengths, 2);
  for (Tensor& part : parts) part = splitHeads(part, c.integer("num_heads"));
  const Tensors past = c.optional(2) ? unbind(c[2], 0) : Tensors(2);
  requireCount("the past", past.size(), 2);
  Attention attention{.query = parts[0], .key = parts[1], .value = parts[2], .mask = c.optional(3)};
  Tensor y = attendAfter(c, attention, c.optional(1), past[0], past[1]);
  if (c.wants(1)) c.setOutput(1, stack({attention.key, attention.value}, 0));
  return y;
}

Tensor multiHeadAttention(Call& c) {
  Tensor parts[3];
  int start = 0;
  for (int i = 0; i < 3; ++i) {
    // The first or the second input may hold those after it too, as [batch, position, heads, which, feature].
    const int holder = c[0].rank() == 5 ? 0 : i > 0 && c[1].rank() == 5 ? 1 : i;
    Tensor x = c[holder].rank() == 5 ? flatten(select(c[holder], 3, i - holder), 2) : c[i];
    if (x.rank() == 3 && c.optional(3)) x = add(x, narrow(c[3], 0, start, x.shape()[2]));
    parts[i] = x.rank() == 4 ? x : splitHeads(x, c.integer("num_heads"));
    start += parts[i].shape()[1] * parts[i].shape()[3];
  }
  Attention attention{.query = parts[0], .key = parts[1], .value = parts[2], .mask = c.optional(5)};
  if (c.wants(3)) attention.stage = Attention::Masked;
  const Tensor y = attendAfter(c, attention, c.optional(4), c.optional(6), c.optional(7));
  return c.outputs({y, attention.key, attention.value, attention.scores});
}

/// Each sequence's past, up to its own length, then its new positions, and then zeros up to `capacity`.
Tensor cacheWith(const Tensor& past, const Tensor& x, const std::vector<double>& starts, int capacity) {
  const auto filled = [&](const Tensor& before, const Tensor& added, int start) {
    const Tensor both = start > 0 ? appended(narrow(before, 2, 0, start), added) : added;
    return both.shape()[2] == capacity ? both : padDim(both, 2, 0, capacity - both.shape()[2]);
  };
  if (std::ranges::count(starts, starts[0]) == std::ssize(starts))
    return filled(past, x, clampedToInt(starts[0]));
  Tensors sequences;
  for (int i = 0; i < x.shape()[0]; ++i)
    sequences.push_back(filled(narrow(past, 0, i, 1), narrow(x, 0, i, 1), clampedToInt(starts[i])));
  return cat(sequences, 0);
}

Tensor groupQueryAttention(Call& c) {
  const int heads = atLeast(1, c.integer("num_heads"), "num_heads");
  const int keyHeads = atLeast(1, c.integer("kv_num_heads"), "kv_num_heads");
  Attention attention{
      .scale = c.number("scale", 0), .softcap = c.number("softcap", 0), .sinks = c.optional(11)};
  Tensor& query = attention.query;
  Tensor& key = attention.key;
  Tensor& value = attention.value;
  if (c.optional(1)) {
    query = splitHeads(c[0], heads);
    key = splitHeads(c[1], keyHeads);
    value = splitHeads(c[2], keyHeads);
  } else {
    const Tensor all = splitHeads(c[0], checkedSize(heads + int64_t{2} * keyHeads));
    query = narrow(all, 1, 0, heads);
    key = narrow(all, 1, heads, keyHeads);
    value = narrow(all, 1, heads + keyHeads, keyHeads);
  }
  const double epsilon = c.number("qk_norm_epsilon", 1e-6);
  if (c.optional(14)) query = rmsNorm(query, c[14], c.number("q_norm_epsilon", epsilon));
  if (c.optional(15)) key = rmsNorm(key, c[15], c.number("k_norm_epsilon", epsilon));

  // A first prompt is padded on the right. Later, each sequence ends where `seqlens_k` says.
  const int count = query.shape()[2];
  const int total = clampedToInt(c.scalar(6));
  std::vector<double> starts = numbersOf(c[5]);
  requireCount("seqlens_k", starts.size(), atLeast(1, query.shape()[0], "the batch size"));
  const bool isPadded = std::ranges::any_of(starts, [total](double last) { return last + 1 != total; });
  const Tensor past = c.optional(3);
  if (past) requireRank(past, 4, 4, "past_key");
  const int pastLength = past ? past.shape()[2] : 0;
  for (double& start : starts) {
    start = count == total ? 0 : start + 1 - count;
    if (start < 0 || start > pastLength || start + count > total || total > pastLength + count)
      fail(Fault::Shape, "seqlens_k and a total of {} do not fit {} past and {} new positions", total,
           pastLength, count);
  }
  attention.offset =
      isPadded ? perSequence(tensorOf(starts, DType::Int32)) : full({}, starts[0], DType::Int32);

  if (c.flag("do_rotary")) {
    const bool isListed = c.optional(9) && count != total;
    const Tensor first = count == total && c.optional(9) ? narrow(flatten(c[9]), 0, 0, 1) : attention.offset;
    const Tensor positions = isListed ? c[9] : add(iota(count), reshape(first, {-1, 1}));
    for (Tensor* x : {&query, &key})
      *x = rotateHeads(*x, c[7], c[8], positions, c.flag("rotary_interleaved"));
  }
  const int capacity = std::max(total, pastLength);
  for (int i = 0; i < 2; ++i) {
    Tensor& x = i == 0 ? key : value;
    const Tensor present = cacheWith(past ? c[3 + i] : past, x, starts, capacity);
    c.setOutput(1 + i, present);
    x = narrow(present, 2, 0, total);
  }

  if (c.optional(10)) attention.mask = narrow(c[10], -1, 0, total);
  if (isPadded) attention.mask = bothMasks(attention.mask, le(iota(total), perSequence(c[5])));
  if (c.flag("causal", true)) attention.after = 0;
  // The window counts the query's own position.
  if (const int window = c.integer("local_window_size", -1); window > 0) attention.before = window - 1;
  if (!attention.sinks && c.integer("smooth_softmax", 0) == 1) attention.sinks = zeros({1}, DType::Float32);
  return mergeHeads(attention.run());
}

void checkAttention(const Node& node) {
  if (node.integer("do_rotary", 0) != 0 || node.integer("past_present_share_buffer", 0) != 0)
    fail(Fault::Format, "do_rotary and past_present_share_buffer are not supported");
}

void checkMultiHead(const Node& node) {
  if (node.input(8) != nullptr || node.input(9) != nullptr)
    fail(Fault::Format, "past_sequence_length and cache_indirection are not supported");
}

void checkGroupQuery(const Node& node) {
  if (node.input(12) != nullptr || node.input(13) != nullptr || node.input(16) != nullptr ||
      node.integer("qk_output", 0) != 0 || node.integer("sliding_window_cache", 0) != 0)
    fail(Fault::Format, "quantized or sliding caches, query_seqlens and qk_output are not supported");
}

constexpr char kPacked[] =
    "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim "
    "scale "
    "unidirectional";

SMOLDER_OPERATORS(kMicrosoftAttention) = {
    {.name = "com.microsoft.Attention",
     .attributes = kPacked,
     .check = checkAttention,
     .body = "PackedAttention@(Add(MatMul(a, b), c), d, e, f)"},
    {.name = "com.microsoft.QAttention",
     .attributes = kPacked,
     .check = checkAttention,
     .body = "PackedAttention@(Add(MatMul(DequantizeLinear(a, d, g), DequantizeLinear{axis=1}(b, e, h)), c), "
             "f, i)"},
    {"PackedAttention", packedAttention, kPacked, kSameRank, kNewestVersion},
    {"com.microsoft.MultiHeadAttention", multiHeadAttention,
     "mask_filter_value num_heads scale unidirectional", kKeepsDType, 1, checkMultiHead},
    {"com.microsoft.GroupQueryAttention", groupQueryAttention,
     "causal do_rotary k_norm_epsilon k_quant_type=NONE kv_cache_bit_width kv_num_heads local_window_size "
     "num_heads "
     "q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache smooth_softmax "
     "softcap "
     "v_quant_type=NONE",
     kSameRank, 1, checkGroupQuery},
};

}  // namespace
}  // namespace smolder::onnx
