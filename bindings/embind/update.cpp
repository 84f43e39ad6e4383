#include "ops/elementwise/update.h"

#include "bind.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(update) {
  bind<ops::update>("update");
  describeEnum<kernels::UpdateFactor>();
  describeEnum<kernels::UpdateArray>();
}

}  // namespace smolder::binding
