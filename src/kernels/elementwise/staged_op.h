// A MapOp for a function with a long chain of dependent steps. A CPU looks only a few vectors ahead, so in
// one loop it would mostly wait; as two loops over a small buffer, the same steps run up to twice as fast.
#pragma once

#include "kernels/elementwise/map_op.h"

namespace smolder::kernels {

template <class T, class First, class Second, size_t... Input>
void stagedKernel(void* out, const void* const* in, int count, const MapParams& /*params*/) {
  using namespace simd;
  constexpr int kVectors = 64;
  const T* const sources[] = {static_cast<const T*>(in[Input])...};
  decltype(First{}(load(sources[Input])...)) halfway[kVectors];
  for (int begin = 0, end; begin < count; begin = end) {
    end = count - begin > kVectors * kLanes<T> ? begin + kVectors * kLanes<T> : count;
    auto* next = halfway;
    for (int i = begin; i < end; i += kLanes<T>) *next++ = First{}(load(sources[Input] + i)...);
    next = halfway;
    for (int i = begin; i < end; i += kLanes<T>)
      storeFirst(static_cast<T*>(out) + i, Second{}(*next++, load(sources[Input] + i)...), end - i);
  }
}

/// `second` takes what `first` gave, and then the inputs again.
template <int Arity, class T, class First, class Second>
constexpr MapKernel staged(First /*first*/, Second /*second*/) {
  return []<size_t... Input>(std::index_sequence<Input...>) {
    return stagedKernel<T, First, Second, Input...>;
  }(std::make_index_sequence<Arity>());
}

/// For both float dtypes. Only float32 is worth the staging.
template <int Arity, class First, class Second>
constexpr MapOp stagedOp(First first, Second second, uint8_t cycles) {
  MapOp op = mapOp<Arity, kFloat64>([]<class... V>(V... inputs)
                                      requires(sizeof...(V) == Arity)
                                    { return Second{}(First{}(inputs...), inputs...); },
                                    cycles);
  op.float32 = staged<Arity, float>(first, second);
  return op;
}

}  // namespace smolder::kernels
