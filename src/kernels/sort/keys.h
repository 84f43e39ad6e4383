// A stable sort of 32-bit keys, and the step that narrows a selection down.
#pragma once

#include <cstdint>

namespace smolder::kernels {

struct Entry {
  int32_t key;
  int32_t position;
};

/// `spare` is scratch of the same length. Gives whichever of the two holds the result.
Entry* sortEntries(Entry* entries, Entry* spare, int count);

/// Drops most of the entries that cannot have one of `ranks` in sorted order, or with `keepsLower`, a lower
/// one. The rest keep their order. Gives their number, and lowers the ranks to match.
int keepRanks(Entry* entries, int count, int32_t* ranks, int rankCount, bool keepsLower);

}  // namespace smolder::kernels
