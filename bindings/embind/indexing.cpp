#include "bind.h"
#include "ops/index/advanced.h"
#include "ops/index/index.h"
#include "ops/shape/join.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(indexing) {
  bind<ops::indexSelect, Quantized::Kept>("indexSelect");
  bind<ops::embedding, Quantized::Kept>("embedding");
  bind<ops::gather>("gather");
  bind<ops::gatherNd>("gatherNd");
  bind<ops::oneHot>("oneHot");
  bind<ops::nonzero>("nonzero");
  bind<ops::maskedSelect>("maskedSelect");
  bind<ops::triu>("triu");
  bind<ops::tril>("tril");
  bind<ops::catWithRoom>("cat");
  bind<ops::stack>("stack");
  bind<ops::meshgrid>("meshgrid");
  bind<ops::repeat>("repeat");
  bind<ops::repeatInterleave>("repeatInterleave");
  bind<ops::roll>("roll");
  bind<ops::pad>("pad");
  bind<ops::index>("index");
}

}  // namespace smolder::binding
