// Attention whose past is one matrix for each head, which every token decays and then adds to.
#include "onnx/operators/support.h"
#include "ops/gemm/matmul.h"

namespace smolder::onnx {
namespace {

enum class UpdateRule : uint8_t { GatedDelta, Gated, Delta, Linear };

/// [batch, time, heads * rows * width] as [batch, time, heads, rows, width], in the dtype of the recurrence.
Tensor byHead(const Tensor& packed, int heads, int rows) {
  requireRank(packed, 3, 3);
  const int width = packed.shape()[2] / elementCount({heads, rows});
  return reshape(widen(packed), packed.shape().with(2, heads) + Dims{rows, width});
}

Tensor linearAttention(Call& c) {
  const int queryHeads = atLeast(1, c.integer("q_num_heads"), "q_num_heads");
  const int keyHeads = atLeast(1, c.integer("kv_num_heads"), "kv_num_heads");
  const int heads = std::max(atLeast(0, c.integer("v_num_heads", 0), "v_num_heads"), keyHeads);
  if (queryHeads % keyHeads != 0 || heads % keyHeads != 0)
    fail(Fault::Argument, "kv_num_heads {} must divide the other numbers of heads", keyHeads);
  const Tensor queries = repeatInterleave(byHead(c[0], keyHeads, queryHeads / keyHeads), heads / keyHeads, 2);
  const Tensor keys = repeatInterleave(byHead(c[1], keyHeads, 1), heads / keyHeads, 2);
  const Tensor values = byHead(c[2], heads, 1);
  requireShape(keys, queries.shape().with(3, 1), "the key, by head,");
  requireShape(values, keys.shape().with(4, values.shape()[4]), "the value, by head,");
  const auto rule = c.choice<UpdateRule>("update_rule");
  const Tensor decays = rule <= UpdateRule::Gated ? ops::exp(transpose(byHead(c[4], heads, 1))) : Tensor();
  const bool corrects = rule == UpdateRule::GatedDelta || rule == UpdateRule::Delta;
  const Tensor rates =
      corrects ? expand(unsqueeze(unsqueeze(widen(c[5]), -1), -1), keys.shape().with(4, 1)) : Tensor();

  const int length = keys.shape()[1];
  const Dims stateShape{keys.shape()[0], heads, keys.shape()[4], values.shape()[4]};
  const DType stateType = (c.optional(3) ? c[3] : c[0]).dtype();
  Tensor state = c.optional(3) ? widen(c[3]) : zeros(stateShape, keys.dtype());
  requireShape(state, stateShape, "past_state");
  Tensors outputs(length);
  Tensors states(c.wants(2) ? length : 0);
  for (int time = 0; time < length; ++time) {
    const auto now = [time](const Tensor& x) { return select(x, 1, time); };
    const Tensor key = now(keys);
    if (decays) state = mul(state, expand(now(decays), stateShape));
    const Tensor update = corrects ? mul(now(rates), sub(now(values), matmul(key, state))) : now(values);
    state = add(state, mul(transpose(key), update));
    outputs[time] = matmul(now(queries), state);
    if (c.wants(2)) states[time] = state;
  }
  c.setOutput(1, cast(state, stateType));
  Dims noStates = stateShape;
  noStates.insert(1, 0);
  c.setOutput(2, cast(states.empty() ? zeros(noStates, stateType) : stack(states, 1), stateType));
  const double scale = c.number("scale", 0);
  const Tensor y =
      length == 0 ? zeros(queries.shape().with(4, stateShape[3]), keys.dtype()) : stack(outputs, 1);
  return likeInput(c, mul(flatten(y, 2), scale == 0 ? 1 / std::sqrt(stateShape[2]) : scale));
}

SMOLDER_OPERATORS(kLinearAttention) = {
    {"LinearAttention", linearAttention,
     "chunk_size kv_num_heads q_num_heads scale update_rule=gated_delta|gated|delta|linear v_num_heads",
     kSameRank},
};

}  // namespace
}  // namespace smolder::onnx
