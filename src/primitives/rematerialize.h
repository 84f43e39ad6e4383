// For a host whose program frees nothing, so that most results are garbage that it cannot tell from the rest.
// The last few elementwise results keep the op that made them, their recipe. As newer ones come, each gives
// up its bytes and is deferred again: garbage is then never copied out of the heap, and the next result is
// written to memory that is still in the cache. One that is wanted after all is worked out again, and then
// stays.
#pragma once

namespace smolder::ops {

/// `evaluateAll`, for the end of one op that ran under a `Deferral`. No op may be running.
void evaluateKeepingRecipes();

/// The results that have a recipe keep their bytes instead, and let go of their inputs.
void forgetRecipes();

}  // namespace smolder::ops
