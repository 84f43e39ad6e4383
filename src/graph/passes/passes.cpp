#include "graph/passes/passes.h"

#include "graph/passes/pattern.h"

namespace smolder::graph {

std::span<const Pass> patternPasses() {
  static constexpr Pass kPasses[] = {
      // Many spellings become one.
      {"fuseRescaling", fuseRescaling},
      {"lowerEinsum", lowerEinsum},
      {"simplifyShapes", simplifyShapes},
      {"removeIdentities", removeIdentities},
      {"restoreReductions", restoreReductions},
      {"fuseRounding", fuseRounding},
      // Chains of small nodes become one.
      {"fuseActivations", fuseActivations},
      {"fuseAttention", fuseAttention},
      {"fuseNorms", fuseNorms},
      {"fuseRotary", fuseRotary},
      // Weights take in their neighbours, and the form that the kernels read.
      {"fuseLinear", fuseLinear},
      {"foldChannelwise", foldChannelwise},
      {"foldPadding", foldPadding},
      {"packWeights", packWeights},
      {"computeOneRow", computeOneRow},
      {"joinProducts", joinProducts},
      {"lowerPointwise", lowerPointwise},
      {"narrowWeights", narrowWeights},
      {"storePanels", storePanels},
  };
  return kPasses;
}

void expandBodies(Model& model) {
  forEachNode(model.main(), [&](Node& node) {
    if (node.op->body == nullptr) return;
    Match match(node);
    for (char letter = 'a'; letter <= 'z'; ++letter) match[letter] = node.input(letter - 'a');
    Value* result = match.build(node.op->body);
    if (result == nullptr || result->producer == nullptr || result == node.input(0))
      fail(Fault::Format, "a {} node lacks an input", node.op->name);
    Node& last = *result->producer;
    while (last.outputs.size() < node.outputs.size()) last.addOutput();
    for (size_t i = 0; i < node.outputs.size(); ++i)
      if (node.outputs[i] != nullptr) replace(node.outputs[i], last.outputs[i]);
  });
}

}  // namespace smolder::graph
