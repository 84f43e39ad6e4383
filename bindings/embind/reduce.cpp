#include "ops/reduce.h"

#include "bind.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(reduce) {
  bind<ops::sum>("sum");
  bind<ops::mean>("mean");
  bind<ops::max>("max");
  bind<ops::min>("min");
}

}  // namespace smolder::binding
