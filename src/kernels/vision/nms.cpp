#include "kernels/vision/nms.h"

#include "runtime/allocator.h"
#include "simd/simd.h"

namespace smolder::kernels {
namespace {

using namespace simd;

/// A vector of boxes. Unused lanes are NaN, which overlaps nothing.
template <class T>
struct Boxes {
  Vec<T> left, top, right, bottom, area;
};

template <class T>
int suppress(int32_t* order, const void* boxes, int count, T threshold, int limit) {
  const Scratch<Boxes<T>> room(count / kLanes<T> + 1);
  Boxes<T>* const kept = room.data();
  int keptCount = 0;
  for (int i = 0; i < count && keptCount < limit; ++i) {
    const T* box = static_cast<const T*>(boxes) + 4 * order[i];
    const T area = (box[2] - box[0]) * (box[3] - box[1]);
    const Boxes<T> own = {splat(box[0]), splat(box[1]), splat(box[2]), splat(box[3]), splat(area)};
    const Boxes<T>* other = kept;
    const Boxes<T>* end = kept + (keptCount + kLanes<T> - 1) / kLanes<T>;
    for (; other < end; ++other) {
      const Vec<T> width = fastMin(other->right, own.right) - fastMax(other->left, own.left);
      const Vec<T> height = fastMin(other->bottom, own.bottom) - fastMax(other->top, own.top);
      const Vec<T> shared = fastMax(Vec<T>{}, width) * fastMax(Vec<T>{}, height);
      if (any(shared / (other->area + own.area - shared) > threshold)) break;
    }
    if (other < end) continue;
    const int lane = keptCount % kLanes<T>;
    Boxes<T>& last = kept[keptCount / kLanes<T>];
    if (lane == 0) last.area = splat<T>(__builtin_nan(""));
    for (int k = 0; k < 5; ++k) reinterpret_cast<T*>(&last)[k * kLanes<T> + lane] = k < 4 ? box[k] : area;
    order[keptCount++] = order[i];
  }
  return keptCount;
}

}  // namespace

int suppressBoxes(int32_t* order, const void* boxes, DType dtype, int count, double threshold, int limit) {
  if (dtype == DType::Float64) return suppress(order, boxes, count, threshold, limit);
  // Rounded down, so that a float32 overlap is above it exactly when it is above `threshold`.
  auto narrowed = static_cast<float>(threshold);
  if (narrowed > threshold && narrowed > 0) narrowed = as<float>(as<int32_t>(narrowed) - 1);
  return suppress(order, boxes, count, narrowed, limit);
}

}  // namespace smolder::kernels
