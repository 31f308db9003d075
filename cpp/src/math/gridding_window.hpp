// The taps that interpolate an oversampled FFT.
#pragma once

#include "math/portable.hpp"

namespace kplane::math {

/// The first tap of a point at `position` is at the floor of position + tap_shift(width). The rest
/// of that sum is the point's `fraction`.
KPLANE_FORMULA double tap_shift(int width) { return 1 - 0.5 * width; }

/// Kernels take a tap's weight from a polynomial in this variable, which spans [−1, 1].
template <class V>
KPLANE_FORMULA V tap_variable(V fraction) {
  return fraction + fraction - 1;
}

/// That polynomial, with coefficients from the highest power down, `stride` apart.
template <class V, class Coefficient, class Variable>
KPLANE_FORMULA V tap_weight(const Coefficient* coefficients, int terms, int stride, Variable z) {
  V weight = V{} + coefficients[0];
  for (int i = 1; i < terms; ++i) weight = weight * z + coefficients[i * stride];
  return weight;
}

}  // namespace kplane::math
