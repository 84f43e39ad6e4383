#include "ops/quant/quantize.h"

#include "bind.h"

namespace smolder::binding {

// bindings/js/core/scheme.ts reads these fields.
static_assert(offsetof(Descriptor, scheme) == 21 * sizeof(int) && offsetof(kernels::Scheme, dim) == 2 &&
              offsetof(kernels::Scheme, blockSize) == 4);

EMSCRIPTEN_BINDINGS(quantize) {
  bind<ops::quantize>("quantize");
  bind<ops::fakeQuantize>("fakeQuantize");
  bind<ops::dequantize, Quantized::Kept>("dequantize");
  bind<ops::intRepr, Quantized::Kept>("intRepr");
  bind<ops::scales, Quantized::Kept>("scales");
  bind<ops::zeroPoints, Quantized::Kept>("zeroPoints");
  bind<ops::offsets, Quantized::Kept>("offsets");
  bind<ops::emptyQuantized>("emptyQuantized");
  bind<ops::writeTables, Quantized::Kept>("writeTables");
  bind<ops::writeGroups, Quantized::Kept>("writeGroups");
  bind<ops::writeCodes, Quantized::Kept>("writeCodes");
}

}  // namespace smolder::binding
