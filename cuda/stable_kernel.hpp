#pragma once

#include "atoms/atom_set.hpp"
#include "call.hpp"

namespace kplane::cuda {

/// Carries out a request with `smoothed`. The atoms and its arrays are in device memory.
template <class T>
void run_stable_kernel(Call& call, const math::AtomView& atoms, const AtomRequest<T>& request);

}  // namespace kplane::cuda
