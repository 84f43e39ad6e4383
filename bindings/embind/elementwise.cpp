#include "bind.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/compare.h"
#include "ops/elementwise/logic.h"
#include "ops/elementwise/math.h"

namespace smolder::binding {

EMSCRIPTEN_BINDINGS(arithmetic) {
  bind<ops::add>("add");
  bind<ops::sub>("sub");
  bind<ops::mul>("mul");
  bind<ops::div>("div");
  bind<ops::neg>("neg");
  bind<ops::divTrunc>("divTrunc");
  bind<ops::divFloor>("divFloor");
  bind<ops::fmod>("fmod");
  bind<ops::remainder>("remainder");
  bind<ops::pow>("pow");
  bind<ops::maximum>("maximum");
  bind<ops::minimum>("minimum");
  bind<ops::atan2>("atan2");
  bind<ops::hypot>("hypot");
  bind<ops::logAddExp>("logAddExp");
  bind<ops::clamp>("clamp");
  bind<ops::lerp>("lerp");
}

EMSCRIPTEN_BINDINGS(math) {
  bind<ops::abs>("abs");
  bind<ops::sign>("sign");
  bind<ops::square>("square");
  bind<ops::reciprocal>("reciprocal");
  bind<ops::sqrt>("sqrt");
  bind<ops::rsqrt>("rsqrt");
  bind<ops::exp>("exp");
  bind<ops::expm1>("expm1");
  bind<ops::log>("log");
  bind<ops::log2>("log2");
  bind<ops::log10>("log10");
  bind<ops::log1p>("log1p");
  bind<ops::sin>("sin");
  bind<ops::cos>("cos");
  bind<ops::tan>("tan");
  bind<ops::asin>("asin");
  bind<ops::acos>("acos");
  bind<ops::atan>("atan");
  bind<ops::sinh>("sinh");
  bind<ops::cosh>("cosh");
  bind<ops::tanh>("tanh");
  bind<ops::asinh>("asinh");
  bind<ops::acosh>("acosh");
  bind<ops::atanh>("atanh");
  bind<ops::erf>("erf");
  bind<ops::floor>("floor");
  bind<ops::ceil>("ceil");
  bind<ops::round>("round");
  bind<ops::trunc>("trunc");
}

EMSCRIPTEN_BINDINGS(compare) {
  bind<ops::eq>("eq");
  bind<ops::ne>("ne");
  bind<ops::lt>("lt");
  bind<ops::le>("le");
  bind<ops::gt>("gt");
  bind<ops::ge>("ge");
  bind<ops::isNan>("isNan");
  bind<ops::isInf>("isInf");
  bind<ops::isFinite>("isFinite");
  bind<ops::isClose>("isClose");
  bind<ops::allClose>("allClose");
  bind<ops::where>("where");
  bind<ops::maskedFill>("maskedFill");
}

EMSCRIPTEN_BINDINGS(logic) {
  bind<ops::logicalAnd>("logicalAnd");
  bind<ops::logicalOr>("logicalOr");
  bind<ops::logicalXor>("logicalXor");
  bind<ops::logicalNot>("logicalNot");
  bind<ops::bitwiseAnd>("bitwiseAnd");
  bind<ops::bitwiseOr>("bitwiseOr");
  bind<ops::bitwiseXor>("bitwiseXor");
  bind<ops::bitwiseNot>("bitwiseNot");
  bind<ops::shiftLeft>("shiftLeft");
  bind<ops::shiftRight>("shiftRight");
}

}  // namespace smolder::binding
