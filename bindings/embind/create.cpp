#include "ops/create.h"

#include "bind.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(create) { bind<ops::full>("full"); }

}  // namespace smolder::binding
