#include "kernels/conv/spectra.h"

#include "runtime/parallel.h"
#include "simd/lanes.h"

namespace smolder::kernels {
namespace {

using namespace simd;

void addCorrelation(float* sums, const float* signal, const float* filter, int bins) {
  const F32 signs = shuffle<0, 4, 0, 4>(constant(1.0F), constant(-1.0F));
  for (int i = 0; i < 2 * bins; i += 4) {
    const F32 x = load(signal + i);
    const F32 w = load(filter + i);
    const F32 sum = madd(x, shuffle<0, 0, 2, 2>(w, w), load(sums + i));
    storeFirst(sums + i, madd(shuffle<1, 0, 3, 2>(x, x) * signs, shuffle<1, 1, 3, 3>(w, w), sum),
               2 * bins - i);
  }
}

}  // namespace

void correlateSpectra(const Spectra& s) {
  const int size = 2 * s.bins;
  parallelFor(s.batch * s.groups * s.outputs * s.frames, int64_t{s.inputs} * size,
              [&](int begin, int end, int) {
                for (int task = begin; task < end; ++task) {
                  const int output = task / s.frames;
                  for (int input = 0; input < s.inputs; ++input) {
                    const int signal = (output / s.outputs * s.inputs + input) * s.frames + task % s.frames;
                    const int filter = output % (s.groups * s.outputs) * s.inputs + input;
                    addCorrelation(s.sums + task * size, s.signals + signal * size, s.filters + filter * size,
                                   s.bins);
                  }
                }
              });
}

}  // namespace smolder::kernels
