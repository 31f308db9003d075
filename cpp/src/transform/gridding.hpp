// The choice of oversampling and windows that keeps a tolerance at the least cost.
#pragma once

#include <vector>

#include "math/gridding_window.hpp"
#include "support/axes.hpp"
#include "transform/tap_fit.hpp"

namespace kplane {

/// The widest window. In single precision, half of it reaches the rounding error.
template <class T>
constexpr int kMaxTaps = 2 * sizeof(T);

/// A window in the form that kernels evaluate: one polynomial for each tap.
template <class T>
struct TapPolynomials {
  GriddingWindow window;
  int terms;
  std::vector<T> coefficients;  // terms × kMaxTaps, highest power first, zero for unused taps
};

/// Kernels read the taps along the last axis as one row, so a wider window costs less there than on
/// the outer axes, and it gets its own.
template <class T>
struct Gridding {
  int dims;
  PerAxis<Index> periods;
  TapPolynomials<T> outer;
  TapPolynomials<T> last;

  const TapPolynomials<T>& taps(int axis) const { return axis == dims - 1 ? last : outer; }

  /// What undoes the window at `position` samples from the centre of an axis.
  double correction(int axis, Index position) const {
    return 1 / taps(axis).window.spectrum(double(position) / double(periods[axis]));
  }
};

/// For evaluating a Fourier sum of this shape at about `points` points, with a relative L2 error of
/// `tol` on white noise, or as near to that as the precision allows.
template <class T>
Gridding<T> choose_gridding(const PerAxis<Index>& shape, int dims, double points, double tol);

/// The taps that a kernel may touch along the last axis: whole 64-byte registers of complex values.
template <class T>
constexpr int padded_taps(int width) {
  constexpr int kPerRegister = 32 / sizeof(T);
  return (width + kPerRegister - 1) / kPerRegister * kPerRegister;
}

}  // namespace kplane
