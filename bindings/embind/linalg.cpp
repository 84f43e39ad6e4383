#include "ops/linalg/linalg.h"

#include "bind.h"
#include "ops/fft/signal.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(linalg) {
  bind<ops::cross>("cross");
  bind<ops::trace>("trace");
  bind<ops::cov>("cov");
  bind<ops::cosineSimilarity>("cosineSimilarity");
  bind<ops::normalize>("normalize");
  bind<ops::det>("det");
  bind<ops::inverse>("inverse");
  bind<ops::solve>("solve");
  bind<ops::solveTriangular>("solveTriangular");
  bind<ops::cholesky>("cholesky");
  bind<ops::lu>("lu");
  bind<ops::qr>("qr");
  bind<ops::svd>("svd");
  bind<ops::eigh>("eigh");
  bind<ops::rfft>("rfft");
  bind<ops::irfft>("irfft");
  bind<ops::stft>("stft");
}

}  // namespace smolder::binding
