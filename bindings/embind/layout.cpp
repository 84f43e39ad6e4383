#include "ops/layout.h"

#include "bind.h"
#include "ops/cast.h"
#include "ops/slice.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(layout) {
  bind<ops::cast>("cast");
  bind<ops::contiguous>("contiguous");
  bind<ops::detach>("detach");
  bind<ops::reshape>("reshape");
  bind<ops::flatten>("flatten");
  bind<ops::squeeze>("squeeze");
  bind<ops::unsqueeze>("unsqueeze");
  bind<ops::permute>("permute");
  bind<ops::swapDims>("swapDims");
  bind<ops::transpose>("transpose");
  bind<ops::moveDim>("moveDim");
  bind<ops::expand>("expand");
  bind<ops::flip>("flip");
  bind<ops::slice>("slice");
  bind<ops::sliceAssign>("sliceAssign");
  bind<ops::narrow>("narrow");
  bind<ops::diagonal>("diagonal");
  bind<ops::unfold>("unfold");
  bind<ops::splitEvenly>("splitEvenly");
  bind<ops::split>("split");
  bind<ops::chunk>("chunk");
  bind<ops::unbind>("unbind");
}

}  // namespace smolder::binding
