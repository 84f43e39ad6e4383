// Lets the caller of a product or a convolution work on the result as it is made.
#pragma once

#include "kernels/epilogue.h"
#include "tensor/tensor.h"

namespace smolder::ops {

class ResultHook : public kernels::Epilogue {
 public:
  /// Called once, on the calling thread, before any block. `result` is dense, and may not be written yet.
  virtual void begin(const Tensor& result) = 0;

  /// Begins, for a driver that then hands over every block. `hook` may be null.
  static void attach(ResultHook* hook, const Tensor& result);
  /// Begins and hands over every block, of a result that is complete. `hook` may be null.
  static Tensor applyTo(ResultHook* hook, Tensor result);

 protected:
  ~ResultHook() = default;
};

}  // namespace smolder::ops
