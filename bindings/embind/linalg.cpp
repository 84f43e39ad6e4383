#include "ops/linalg/linalg.h"

#include "bind.h"
#include "ops/gemm/einsum.h"
#include "runtime/allocator.h"

namespace smolder::binding {
namespace {

/// The equation comes as the codes of its characters.
Tensor einsum(std::span<const double> codes, const Tensors& operands) {
  const Scratch<char> equation(codes.size() + 1);
  char* next = equation.data();
  for (const double code : codes) *next++ = code > 0 && code < 128 ? static_cast<char>(code) : '?';
  *next = 0;
  return ops::einsum(equation.data(), operands);
}

}  // namespace

EMSCRIPTEN_BINDINGS(linalg) {
  bind<einsum, Quantized::Kept>("einsum");
  bind<ops::cross>("cross");
  bind<ops::trace>("trace");
  bind<ops::cov>("cov");
  bind<ops::cosineSimilarity>("cosineSimilarity");
  bind<ops::normalize>("normalize");
  bind<ops::det>("det");
  bind<ops::inverse>("inverse");
  bind<ops::solve>("solve");
  bind<ops::solveTriangular>("solveTriangular");
  bind<ops::cholesky>("cholesky");
  bind<ops::lu>("lu");
  bind<ops::qr>("qr");
  bind<ops::svd>("svd");
  bind<ops::eigh>("eigh");
  bind<ops::corrcoef>("corrcoef");
  bind<ops::diag>("diag");
  bind<ops::kron>("kron");
  bind<ops::tensordot>("tensordot");
  bind<ops::cdist>("cdist");
  bind<ops::slogdet>("slogdet");
  bind<ops::pinv>("pinv");
  bind<ops::lstsq>("lstsq");
  bind<ops::matrixRank>("matrixRank");
  bind<ops::matrixExp>("matrixExp");
}

}  // namespace smolder::binding
