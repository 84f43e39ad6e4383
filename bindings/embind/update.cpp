#include "ops/elementwise/update.h"

#include "bind.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(update) { bind<ops::update>("update"); }

}  // namespace smolder::binding
