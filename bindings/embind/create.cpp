#include "ops/elementwise/create.h"

#include "bind.h"
#include "ops/elementwise/cast.h"
#include "ops/elementwise/random.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(create) {
  bind<ops::full>("full");
  bind<ops::eye>("eye");
  bind<ops::arange>("arange");
  bind<ops::linspace>("linspace");
  bind<ops::rand>("rand");
  bind<ops::randn>("randn");
  bind<ops::randint>("randint");
  bind<ops::randperm>("randperm");
  bind<ops::bernoulli>("bernoulli");
  bind<ops::multinomial>("multinomial");
  bind<ops::dropout>("dropout");
  bind<ops::clone, Quantized::Kept>("clone");
}

}  // namespace smolder::binding
