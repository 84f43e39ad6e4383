// 8-bit floats, which files hold and no tensor does.
#pragma once

#include <cstdint>

namespace smolder::kernels {

/// Named for their exponent and mantissa bits. `Fn` has no infinities, and `Uz` no negative zero.
enum class Float8 : uint8_t { E4m3Fn, E4m3FnUz, E5m2, E5m2FnUz, E8m0 };

/// To bfloat16, which holds every value of every format.
void widenFloat8(Float8 format, const uint8_t* from, uint16_t* to, int count);

}  // namespace smolder::kernels
