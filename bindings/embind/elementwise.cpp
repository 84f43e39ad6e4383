#include "bind.h"
#include "ops/arithmetic.h"
#include "ops/compare.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(elementwise) {
  bind<ops::add>("add");
  bind<ops::sub>("sub");
  bind<ops::mul>("mul");
  bind<ops::div>("div");
  bind<ops::neg>("neg");
  bind<ops::eq>("eq");
  bind<ops::ne>("ne");
  bind<ops::lt>("lt");
  bind<ops::le>("le");
  bind<ops::gt>("gt");
  bind<ops::ge>("ge");
  bind<ops::where>("where");
}

}  // namespace smolder::binding
