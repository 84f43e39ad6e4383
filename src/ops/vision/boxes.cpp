#include "autodiff/record.h"
#include "kernels/vision/nms.h"
#include "kernels/vision/roi_align.h"
#include "ops/elementwise/cast.h"
#include "ops/index/index.h"
#include "ops/sort/order.h"
#include "ops/spatial.h"
#include "ops/terms.h"
#include "ops/vision/vision.h"
#include "primitives/map.h"
#include "tensor/checks.h"

namespace smolder::ops {
namespace {

void requireBoxes(const Tensor& boxes, int columns) {
  if (boxes.rank() != 2 || boxes.shape()[1] != columns)
    fail(Fault::Shape, "the boxes must have shape [count, {}], but have shape {}", columns, boxes.shape());
}

/// From images to bins, or transposed, the other way. `boxes` has the dtype of `x`.
Tensor poolBoxes(const Tensor& x, const Tensor& boxes, const kernels::RoiFilter& filter, int images,
                 bool isTransposed) {
  const Terms scope;
  const Dims order = {0, 2, 3, 1};
  const int count = boxes.shape()[0], channels = x.shape()[1];
  const int* sizes = isTransposed ? filter.sizes : filter.bins;
  const Tensor out =
      Tensor::empty({isTransposed ? images : count, channels, sizes[0], sizes[1]}, x.dtype(), order);
  const Term numbers = term(checkedPositions, Term(boxes).at(1, 0).as(DType::Int32), images);
  const Term corners = term(contiguous, Term(boxes).tail(1, 1));
  const Term in = term(inOrder, Term(x).detached(), order);
  if (isTransposed) fill(out, 0);
  if (channels > 0) {
    kernels::alignRois({filter, count, channels, x.dtype(), corners->data(), numbers->data<int32_t>(),
                        (isTransposed ? out.data() : in->data()), (isTransposed ? in->data() : out.data())},
                       isTransposed);
  }
  if (filter.isMax) return record(out).refusing(x, "the max mode has no gradient");
  return record(out).wrt(x, [=](Grad g) { return poolBoxes(g, boxes, filter, images, !isTransposed); });
}

}  // namespace

Tensor nms(const Tensor& boxes, const Tensor& scores, double iouThreshold, int limit) {
  const Terms scope;
  requireBoxes(boxes, 4);
  const int count = boxes.shape()[0];
  if (scores.shape() != Dims{count})
    fail(Fault::Shape, "the scores must have shape [{}], one for each box, but have {}", count,
         scores.shape());
  const Term order = term(argsort, scores, 0, true);
  const Term corners = term(contiguous, Term(boxes).detached().widened());
  return order.head(0, kernels::suppressBoxes(order->data<int32_t>(), corners->data(), corners->dtype(),
                                              count, iouThreshold, limit));
}

Tensor roiAlign(const Tensor& x, const Tensor& boxes, const Dims& size, double scale, int samplingRatio,
                bool isAligned, bool isMax) {
  const Terms scope;
  requireFloat(x);
  requireRank(x, 4, 4);
  requireBoxes(boxes, 5);
  const Dims sizes = term(toVolume, x, 2)->shape(), bins = perAxis(size, 2, "the output size", 1, 1);
  const Term images = Term(x).widened();
  const kernels::RoiFilter filter{{sizes[3], sizes[4]}, {bins[1], bins[2]}, scale,
                                  samplingRatio,        isAligned,          isMax};
  return term(poolBoxes, images, Term(boxes).detached().as(images->dtype()), filter, sizes[0], false)
      .as(x.dtype());
}

}  // namespace smolder::ops
