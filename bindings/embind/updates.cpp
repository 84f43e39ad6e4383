// The ops that write part of a tensor, and what bindings/js/core/in-place.ts needs to run them in place.
#include "bind.h"
#include "ops/index/index.h"
#include "primitives/map.h"
#include "tensor/deferred.h"

namespace smolder::binding {
namespace {

/// The owners of an argument that only its `Tensor` object holds: that object, and the call.
constexpr int kOwnersInCall = 2;

/// `Op`, with a flag in place of its last argument: whether the host gives `x` up.
template <auto Op, class... Rest>
Tensor updated(const Tensor& x, Rest... rest, bool isGivenUp) {
  return Op(x, rest..., isGivenUp && x.isSoleOwner(kOwnersInCall) ? ops::Update::InPlace : ops::Update::Copy);
}

/// Runs the deferred ops that read `x` and give fewer than `size` elements. Gives how many other owners its
/// storage has after that.
double evaluateSmallReaders(const Tensor& x, int size) {
  x.evaluate();
  for (const Pending* pending = Pending::newest(); pending != nullptr && x.storage().pendingReaders > 0;) {
    const bool runs = pending->reads(x.storage()) && pending->work.result.size < size;
    if (runs) Ref<Storage>::share(pending->result)->evaluate();
    pending = runs ? Pending::newest() : pending->older();
  }
  return x.storage().owners() - 1;
}

/// Moves a view to a storage of its own. Its values stay as they are.
void unshare(const Tensor& view) {
  const Tensor copy = ops::converted(view, view.dtype());
  view.body()->descriptor.layout = copy.layout();
  view.body()->storage = copy.body()->storage;
}

}  // namespace

EMSCRIPTEN_BINDINGS(updates) {
  using Arg = const Tensor&;
  bind<updated<ops::sliceAssignAs, Arg, ops::Ranges>>("sliceAssign");
  bind<updated<ops::indexAddAs, int, Arg, Arg>>("indexAdd");
  bind<updated<ops::scatterAs, int, Arg, Arg, ops::Combine>>("scatter");
  bind<updated<ops::scatterNdAs, Arg, Arg, ops::Combine>>("scatterNd");
  bind<evaluateSmallReaders>("evaluateSmallReaders");
  bind<unshare>("unshare");
}

}  // namespace smolder::binding
