#include "ops/elementwise/special.h"

#include "bind.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(special) {
  bind<ops::erfc>("erfc");
  bind<ops::erfinv>("erfinv");
  bind<ops::polygamma>("polygamma");
  bind<ops::logit>("logit");
  bind<ops::xlogy>("xlogy");
  bind<ops::nanToNum>("nanToNum");
}

}  // namespace smolder::binding
