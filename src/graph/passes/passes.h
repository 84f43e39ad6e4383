// The passes that recognize patterns. Each gives whether it changed the model.
#pragma once

#include "graph/pass.h"

namespace smolder::graph {

/// In the order in which they run.
std::span<const Pass> patternPasses();

/// Puts the nodes of its `body` in place of each node whose operator has one.
void expandBodies(Model& model);

bool simplifyShapes(Model& model);
bool removeIdentities(Model& model);
bool restoreReductions(Model& model);
bool lowerEinsum(Model& model);
bool fuseRescaling(Model& model);
bool fuseRounding(Model& model);
bool fuseActivations(Model& model);
bool fuseNorms(Model& model);
bool fuseRotary(Model& model);
bool fuseAttention(Model& model);
bool fuseLinear(Model& model);
bool foldChannelwise(Model& model);
bool foldPadding(Model& model);
bool packWeights(Model& model);
bool computeOneRow(Model& model);
bool joinProducts(Model& model);
bool lowerPointwise(Model& model);
bool narrowWeights(Model& model);
bool storePanels(Model& model);

}  // namespace smolder::graph
