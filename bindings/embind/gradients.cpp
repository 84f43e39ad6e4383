#include "autodiff/tape.h"
#include "bind.h"
#include "ops/backward.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(gradients) {
  bind<autodiff::beginCall>("beginCall");
  bind<autodiff::endCall>("endCall");
  bind<autodiff::setRecording>("setRecording");
  bind<autodiff::watch, Quantized::Kept>("watch");
  bind<+[](const Tensor& x) -> double { return autodiff::levelsOf(x); }, Quantized::Kept>("levelsOf");
  bind<+[](const Tensor& x) { return x; }, Quantized::Kept>("alias");
  bind<ops::addCotangent>("addCotangent");
  bind<ops::runBackward>("runBackward");
  bind<+[](const Tensor& x) -> double { return autodiff::nodeOf(x)->cotangent ? 1 : 0; }>("isReached");
  bind<ops::gradientOf>("gradientOf");
  bind<ops::withHostRule, Quantized::Kept>("withHostRule");
}

}  // namespace smolder::binding
