#include "ops/shape/layout.h"

#include "bind.h"
#include "ops/elementwise/cast.h"
#include "ops/shape/slice.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(layout) {
  bind<ops::cast>("cast");
  bind<ops::contiguous, Quantized::Kept>("contiguous");
  bind<ops::detach, Quantized::Kept>("detach");
  bind<ops::reshape, Quantized::Kept>("reshape");
  bind<ops::flatten, Quantized::Kept>("flatten");
  bind<ops::squeeze, Quantized::Kept>("squeeze");
  bind<ops::unsqueeze, Quantized::Kept>("unsqueeze");
  bind<ops::permute, Quantized::Kept>("permute");
  bind<ops::swapDims, Quantized::Kept>("swapDims");
  bind<ops::transpose, Quantized::Kept>("transpose");
  bind<ops::moveDims, Quantized::Kept>("moveDims");
  bind<ops::expand, Quantized::Kept>("expand");
  bind<ops::flip, Quantized::Kept>("flip");
  bind<ops::slice, Quantized::Kept>("slice");
  bind<ops::narrow, Quantized::Kept>("narrow");
  bind<ops::diagonal, Quantized::Kept>("diagonal");
  bind<ops::unfold, Quantized::Kept>("unfold");
  bind<ops::splitEvenly, Quantized::Kept>("splitEvenly");
  bind<ops::split, Quantized::Kept>("split");
  bind<ops::chunk, Quantized::Kept>("chunk");
  bind<ops::unbind, Quantized::Kept>("unbind");
}

}  // namespace smolder::binding
