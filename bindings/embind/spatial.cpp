#include "bind.h"
#include "ops/conv/conv.h"
#include "ops/pool/pool.h"
#include "ops/resample/resample.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(spatial) {
  bind<ops::maxPool, Quantized::Kept>("maxPool");
  bind<ops::avgPool>("avgPool");
  bind<ops::adaptiveMaxPool, Quantized::Kept>("adaptiveMaxPool");
  bind<ops::adaptiveAvgPool>("adaptiveAvgPool");
  bind<ops::conv, Quantized::Kept>("conv");
  bind<ops::convTranspose, Quantized::Kept>("convTranspose");
  bind<ops::interpolate>("interpolate");
  bind<ops::gridSample>("gridSample");
}

}  // namespace smolder::binding
