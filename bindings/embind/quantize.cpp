#include "ops/quant/quantize.h"

#include "bind.h"

namespace smolder::binding {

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
  bind<ops::writeCodes, Quantized::Kept>("writeCodes");
}

}  // namespace smolder::binding
