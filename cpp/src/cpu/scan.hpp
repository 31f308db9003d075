// The scan of bulk data for NaN and infinity.
#pragma once

#include "cpu/isa.hpp"
#include "kplane/view.hpp"

namespace kplane::cpu {

/// The largest absolute value, or infinity if any value is not finite.
template <class T>
T max_magnitude(const T* values, Index count);

template <class T>
T max_magnitude(const View<const T>& values);

template <Isa isa, class T>
T max_magnitude_kernel(const T* values, Index count);

}  // namespace kplane::cpu
