#include "ops/vision/vision.h"

#include "bind.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(vision) {
  bind<ops::nms>("nms");
  bind<ops::roiAlign>("roiAlign");
  bind<ops::affineGrid>("affineGrid");
  bind<ops::instanceNorm>("instanceNorm");
  bind<ops::pixelShuffle>("pixelShuffle");
  bind<ops::pixelUnshuffle>("pixelUnshuffle");
  bind<ops::maxUnpool>("maxUnpool");
}

}  // namespace smolder::binding
