#include "tensor/promotion.h"

namespace smolder {
namespace {

int kindOf(DType dtype) { return dtype == DType::Bool ? 0 : isInteger(dtype) ? 1 : 2; }

bool isWhole(double value) { return value - __builtin_trunc(value) == 0; }

}  // namespace

Promotion& Promotion::with(const Tensor& operand) {
  if (!operand) return *this;
  const DType dtype = isQuantized(operand.dtype()) ? DType::Float32 : operand.dtype();
  if (!operand.isWeak()) {
    std::optional<DType>& level = levels_[operand.rank() == 0 ? 1 : 0];
    level = level ? promote(*level, dtype) : dtype;
  } else if (dtype == DType::Float64) {
    hasNumber_ = true;
    hasFraction_ |= !isWhole(operand.item());
  } else {
    hasBigInt_ |= isInteger(dtype);
  }
  return *this;
}

DType Promotion::result() const {
  const auto& [withDims, rankZero] = levels_;
  if (!withDims && !rankZero && hasNumber_) return DType::Float32;
  DType dtype = withDims.value_or(DType::Bool);
  if (rankZero && kindOf(*rankZero) > kindOf(dtype)) dtype = *rankZero;
  if (hasFraction_) return floating(dtype);
  if (dtype != DType::Bool) return dtype;
  return hasBigInt_ ? DType::Int64 : hasNumber_ ? DType::Int32 : dtype;
}

DType resultType(const Tensor& a, const Tensor& b, const Tensor& c) {
  const auto isPlain = [](const Tensor& x) { return x && !x.isWeak() && !isQuantized(x.dtype()); };
  if (!c && isPlain(a) && isPlain(b) && a.dtype() == b.dtype()) return a.dtype();
  return Promotion().with(a).with(b).with(c).result();
}

bool fitsIn(const Tensor& scalar, DType dtype) {
  if (!isInteger(dtype) || scalar.dtype() == dtype) return true;
  return isWhole(scalar.item()) && holds(dtype, scalar.item());
}

}  // namespace smolder
