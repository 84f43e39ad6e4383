#include "ops/fft/signal.h"

#include "bind.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(signal) {
  bind<ops::fourier>("fourier");
  bind<ops::fourier2>("fourier2");
  bind<ops::fftShift>("fftShift");
  bind<ops::stft>("stft");
  bind<ops::istft>("istft");
}

}  // namespace smolder::binding
