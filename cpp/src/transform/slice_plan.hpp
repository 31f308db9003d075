// The Fourier slice method as data, for any back end to run:
//
//   volume ─ correct, pad, FFT → spectrum ─ interpolate → slices ─ modulate, inverse FFT → views
//
// The adjoint runs the same stages backwards, each transposed.
#pragma once

#include <vector>

#include "transform/fft_layout.hpp"
#include "transform/geometry.hpp"
#include "transform/gridding.hpp"

namespace kplane {

/// Where sample n / 2, the origin of an FFT, lies on a centred axis of n samples.
inline double origin_position(Index samples, double spacing) {
  return samples % 2 ? 0 : spacing / 2;
}

/// Real factors for the entries along each axis of an array. An empty list means ones.
template <class T>
using AxisFactors = PerAxis<std::vector<T>>;

template <class T>
struct SlicePlan {
  int dim;
  int rank;
  Index views;
  Gridding<T> gridding;

  FftLayout grid;
  AxisFactors<T> corrections;  // of the volume's samples, for the window
  PerAxis<double> band;        // slices are zero beyond this many cells from the origin

  FftLayout view;
  AxisFactors<T> series_weights;  // of a view's frequencies
  std::vector<double> steps;      // views × rank × dim: cells of the spectrum a frequency
  std::vector<double> phases;     // views × rank: radians a frequency, which shift the view

  /// The geometry's multiplier, or empty. Its last axis has all of the view's frequencies, and the
  /// others go by magnitude.
  std::vector<T> multiplier;
  PerAxis<Index> multiplier_strides{};

  double forward_scale;      // ∏ spacing / ∏ (period · detector spacing)
  double backproject_scale;  // 1 / ∏ period

  SlicePlan(const Geometry& geometry, double tol);
};

}  // namespace kplane
