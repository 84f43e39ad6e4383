#include "kernels/quant/grid.h"

#include <algorithm>

#include "runtime/dims.h"
#include "runtime/parallel.h"
#include "simd/integer.h"

namespace smolder::kernels {

using namespace simd;

void roundToGrid(int8_t* codes, const float* values, int count, const Grid& grid) {
  constexpr int kRun = 4096;
  parallelFor(ceilDiv(count, kRun), kRun, [&](int begin, int end, int) {
    const F32 scale = splat(grid.scale);
    const F32 low = splat<float>(grid.low);
    const F32 high = splat<float>(grid.high);
    const I16 offset = splat<int16_t>(grid.codeOffset());
    const float* from = values + begin * kRun;
    const auto multiplesAt = [&](int at) {
      return roundSmall(fastMin(fastMax(low, load(from + at) / scale), high));
    };
    int8_t* to = codes + begin * kRun;
    for (int left = static_cast<int>(std::min<int64_t>(count, int64_t{end} * kRun)) - begin * kRun; left > 0;
         left -= 16, from += 16, to += 16) {
      storeFirst(to,
                 narrow(narrow(multiplesAt(0), multiplesAt(4)) - offset,
                        narrow(multiplesAt(8), multiplesAt(12)) - offset),
                 left);
    }
  });
}

}  // namespace smolder::kernels
