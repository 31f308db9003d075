// Kernels for the geometry of frames.
#pragma once

#include "cpu/isa.hpp"
#include "math/stiefel.hpp"

namespace kplane::cpu {

/// The largest entry of |A Aᵀ − I| for one frame, or NaN if it is not finite.
template <Isa isa>
double orthonormality_error(const double* frame, Index rank, Index dim);

/// Does the job for frames `begin` to `end`, and makes those that have moved orthonormal.
template <Isa isa>
void tangent_kernel(const math::Tangents& job, Index begin, Index end);

}  // namespace kplane::cpu
