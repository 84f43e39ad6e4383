// How an op states its gradient, beside its forward:
//
//   return record(product).wrt(a, [b](Grad g) { return mul(g, b); }).wrt(b, [a](Grad g) { return mul(g, a);
//   });
//
// A rule is kept only if its input is tracked, so each should capture no more than it needs. Rules are
// written in ordinary ops, which makes them differentiable too. What they give is summed over broadcast
// dims and cast to the input's dtype for them.
#pragma once

#include <initializer_list>
#include <type_traits>
#include <utility>

#include "autodiff/tape.h"

namespace smolder {

/// The cotangent of an op's output.
using Grad = const Tensor&;
using autodiff::isTracked;

namespace autodiff {

template <class Function>
struct RuleOf final : Rule {
  static constexpr bool kIsJoint = std::is_invocable_v<Function, const Step&, Tensor*>;
  static constexpr bool kReadsOutput = std::is_invocable_v<Function, Grad, const Tensor&>;

  explicit RuleOf(Function&& function) : function(std::move(function)) {}

  void apply(const Step& step, Tensor* gradients) const override {
    if constexpr (kIsJoint) {
      function(step, gradients);
    } else if constexpr (kReadsOutput) {
      *gradients = function(step.cotangent, step.output);
    } else {
      *gradients = function(step.cotangent);
    }
  }

  Function function;
};

class Recording {
 public:
  explicit Recording(Tensor output);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// `rule` takes the cotangent, and may take the output after it.
  template <class Function>
  Recording& wrt(const Tensor& input, Function rule) {
    if (tracks(input)) addEdge(input, new RuleOf<Function>(std::move(rule)), RuleOf<Function>::kReadsOutput);
    return *this;
  }

  /// The cotangent passes on as it is.
  Recording& wrt(const Tensor& input);

  /// The output is `region` of the input, laid out as if the input were row-major.
  Recording& partOf(const Tensor& input, const Layout& region);

  /// One rule for all inputs, where they share work: `[](const Step& step, Tensor* gradients) {...}`.
  /// Inputs may be missing. `step.output` is there only after `keepingOutput`.
  template <class Function>
  Recording& wrtAll(std::initializer_list<Tensor> inputs, Function rule) {
    if (addEdges(inputs)) node_->jointRule = Ref<Rule>::adopt(new RuleOf<Function>(std::move(rule)));
    return *this;
  }
  Recording& keepingOutput();

  /// There is no gradient for `input`. Asking for it is an ArgumentError that gives `reason`.
  Recording& refusing(const Tensor& input, const char* reason);

  operator Tensor();

 private:
  bool tracks(const Tensor& input) const;
  Edge& addEdge(const Tensor& input, Rule* rule, bool readsOutput);
  bool addEdges(std::initializer_list<Tensor> inputs);

  Tensor output_;
  Ref<Node> node_;
};

}  // namespace autodiff

/// Whatever history `output` has is replaced. An integer or bool output has no gradient, and gets none.
inline autodiff::Recording record(Tensor output) { return autodiff::Recording(std::move(output)); }

}  // namespace smolder
