#include "bind.h"
#include "kernels/quant/gguf_blocks.h"
#include "ops/quant/stored.h"

namespace smolder::binding {
namespace {

/// 0 for a type that is not supported.
template <auto Field>
int ggufTypeField(int id) {
  const kernels::quant::GgufType* type = kernels::quant::findGgufType(id);
  return type != nullptr ? type->*Field : 0;
}

}  // namespace

EMSCRIPTEN_BINDINGS(files) {
  bind<ops::fromFloat8>("fromFloat8");
  bind<ops::emptyGguf>("emptyGguf");
  bind<ops::writeGgufBlocks, Quantized::Kept>("writeGgufBlocks");
  expose("ggufBlockLength", ggufTypeField<&kernels::quant::GgufType::length>);
  expose("ggufBlockBytes", ggufTypeField<&kernels::quant::GgufType::bytes>);
  describeConstant("STRIDES_OFFSET", offsetof(Descriptor, layout.strides) + Dims::valuesOffset());
  describeConstant("FIRST_ELEMENT_OFFSET", offsetof(Descriptor, layout.offset));
}

}  // namespace smolder::binding
