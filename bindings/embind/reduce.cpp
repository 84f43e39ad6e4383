#include "ops/reduce/reduce.h"

#include "bind.h"
#include "ops/reduce/skip_nan.h"
#include "ops/reduce/statistics.h"
#include "ops/sort/count.h"
#include "ops/sort/order.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(reduce) {
  bind<ops::sum>("sum");
  bind<ops::mean>("mean");
  bind<ops::prod>("prod");
  bind<ops::max>("max");
  bind<ops::min>("min");
  bind<ops::any>("any");
  bind<ops::all>("all");
  bind<ops::variance>("variance");
  bind<ops::standardDeviation>("standardDeviation");
  bind<ops::norm>("norm");
  bind<ops::logSumExp>("logSumExp");
  bind<ops::argmax>("argmax");
  bind<ops::argmin>("argmin");
  bind<ops::median>("median");
  bind<ops::cumsum>("cumsum");
  bind<ops::cumprod>("cumprod");
  bind<ops::cummax>("cummax");
  bind<ops::cummin>("cummin");
  bind<ops::argsort>("argsort");
  bind<ops::sort>("sort");
  bind<ops::topk>("topk");
  bind<ops::unique>("unique");
  bind<ops::bincount>("bincount");
  bind<ops::histogram>("histogram");
  bind<ops::countNonzero>("countNonzero");
  bind<ops::searchSorted>("searchSorted");
  bind<ops::quantile>("quantile");
  bind<ops::diff>("diff");
  bind<ops::nanSum>("nanSum");
  bind<ops::nanMean>("nanMean");
  bind<ops::nanMax>("nanMax");
  bind<ops::nanMin>("nanMin");
}

}  // namespace smolder::binding
