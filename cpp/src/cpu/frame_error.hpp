#pragma once

#include "cpu/isa.hpp"
#include "kplane/runtime.hpp"

namespace kplane::cpu {

/// The largest entry of |A Aᵀ − I| for one frame, or NaN if it is not finite.
template <Isa isa>
double orthonormality_error(const double* frame, Index rank, Index dim);

}  // namespace kplane::cpu
