#include "kernels/elementwise/generate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/convert.h"
#include "kernels/loop_nest.h"
#include "runtime/parallel.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// Threefry-4x32 with 12 rounds (Salmon, Moraes, Dror and Shaw, 2011), on four counters at once. It needs
/// only additions, rotations and xors, which SIMD128 has, where Philox needs wide products.
SMOLDER_INLINE void threefry(U32 (&words)[4], const uint32_t (&keys)[5]) {
  constexpr int kTurns[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}};
  const auto mix = [](U32& a, U32& b, int turn) {
    a += b;
    b = (b << turn | b >> (32 - turn)) ^ a;
  };
#pragma unroll
  for (int round = 0; round <= 12; ++round) {
    if (round % 4 == 0) {
#pragma unroll
      for (int i = 0; i < 4; ++i) words[i] += keys[(round / 4 + i) % 5] + (i == 3 ? round / 4 : 0);
    }
    if (round == 12) break;
    mix(words[0], words[round % 2 == 0 ? 1 : 3], kTurns[round % 8][0]);
    mix(words[2], words[round % 2 == 0 ? 3 : 1], kTurns[round % 8][1]);
  }
}

}  // namespace

void ramp(void* out, DType dtype, int count, double start, double step, int first) {
  constexpr int kChunk = 512;
  // Converting from float64 would be most of the work.
  const bool isWhole = isInteger(dtype) && std::trunc(start) == start && std::trunc(step) == step &&
                       std::abs(start) + std::abs(step) * (std::abs(first) + 2.0 + count) < 0x1p53;
  parallelFor(ceilDiv(count, kChunk), kChunk, [=](int begin, int end, int) {
    TileBuffer<kChunk> buffer;
    auto* values = reinterpret_cast<double*>(buffer.bytes);
    for (int chunk = begin; chunk < end; ++chunk) {
      const int length = std::min(kChunk, count - chunk * kChunk);
      F64 at = F64{0, 1} + static_cast<double>(first + chunk * kChunk);
      if (isWhole) {
        I64 next = simd::convert<I64>(start + at * step);
        const I64 stride = splat(static_cast<int64_t>(2 * step));
        for (int i = 0; i < length; i += 2, next += stride) store(values + i, as<F64>(next));
      } else {
        for (int i = 0; i < length; i += 2, at += 2) store(values + i, start + at * step);
      }
      kernels::convert(advance(out, chunk * kChunk, itemSize(dtype)), dtype, values,
                       isWhole ? DType::Int64 : DType::Float64, length);
    }
  });
}

void uniform(void* out, DType dtype, int count, const RandomKey& key) {
  const bool isWide = dtype == DType::Float64;
  const int perBlock = isWide ? 8 : 16;
  const int digits = dtype == DType::Float16 ? 11 : dtype == DType::Bfloat16 ? 8 : 24;
  parallelFor(ceilDiv(count, perBlock), 60, [=](int begin, int end, int) {
    const auto parts = as<U32>(U64{key.seed, key.stream});
    const uint32_t keys[] = {parts[0], parts[1], parts[2], parts[3],
                             0x1BD11BDA ^ parts[0] ^ parts[1] ^ parts[2] ^ parts[3]};
    const float step = 1.0F / static_cast<float>(1 << digits);
    for (int block = begin; block < end; ++block) {
      U32 words[] = {splat<uint32_t>(block), {0, 1, 2, 3}, {}, {}};
      threefry(words, keys);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int at = block * perBlock + i * perBlock / 4;
        if (at >= count) break;
        if (isWide) {
          // Random digits under the exponent of 1 give a number in [1, 2).
          storeFirst(static_cast<double*>(out) + at, as<F64>(as<U64>(words[i]) >> 12 | as<uint64_t>(1.0)) - 1,
                     count - at);
        } else {
          storeFirst(static_cast<float*>(out) + at,
                     simd::convert<F32>(as<I32>(words[i] >> (32 - digits))) * step, count - at);
        }
      }
    }
  });
}

void normalPairs(double* values, int count, double deviation) {
  parallelFor(count, 100, [=](int begin, int end, int) {
    for (int i = begin; i < end; ++i) {
      const double radius = std::sqrt(std::log(1 - values[i]) * -2) * deviation;
      const double angle = values[count + i] * (2 * std::numbers::pi);
      values[i] = radius * std::cos(angle);
      values[count + i] = radius * std::sin(angle);
    }
  });
}

void permutation(int32_t* out, const double* uniforms, int count) {
  for (int i = 0; i < count; ++i) {  // Fisher and Yates's shuffle, from the inside out.
    const int other = static_cast<int>(uniforms[i] * (i + 1));
    out[i] = out[other];
    out[other] = i;
  }
}

}  // namespace smolder::kernels
