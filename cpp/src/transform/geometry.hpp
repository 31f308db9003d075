// The checked geometry of a scan, and what follows from it alone.
#pragma once

#include <memory>
#include <vector>

#include "kplane/transform.hpp"
#include "support/axes.hpp"

namespace kplane {

/// Checks a specification, makes its frames exactly orthonormal and spells out its defaults.
TransformSpec resolve(TransformSpec spec);

struct Geometry {
  int dim = 0;
  int rank = 0;
  Index views = 0;
  bool orthonormal = true;
  PerAxis<Index> shape{};
  PerAxis<double> spacing{};
  PerAxis<Index> detector_shape{};
  PerAxis<double> detector_spacing{};
  std::vector<double> matrices;  // views × rank × dim
  std::vector<double> offsets;   // views × rank
  /// If set, it multiplies every view's Fourier series. It is even along each axis, and is given
  /// at the frequencies 0 … period / 2 of each, in C order.
  std::shared_ptr<const std::vector<double>> multiplier;

  Geometry() = default;
  /// From a resolved specification.
  explicit Geometry(const TransformSpec& spec);

  const double* row(Index view, int axis) const { return &matrices[(view * rank + axis) * dim]; }
  double offset(Index view, int axis) const { return offsets[view * rank + axis]; }
  Index volume_size() const { return product(shape, dim); }
  Index view_size() const { return product(detector_shape, rank); }

  /// Half the length of the shadow that the grid's cells cast along a detector axis.
  double shadow(Index view, int axis) const;

  /// The farthest that any shadow reaches from the detector's centre, towards `side` (±1), in
  /// detector samples.
  double reach(int axis, int side) const;

  /// A fast FFT length that holds the detector, with no shadow wrapping round onto it.
  Index period(int axis) const;
};

/// Samples added at the ends of each detector axis.
struct Margins {
  PerAxis<Index> before{};
  PerAxis<Index> after{};

  bool operator==(const Margins&) const = default;
};

/// The margins with which the detector would cover every shadow along the marked axes.
Margins covering_margins(const Geometry& geometry, const PerAxis<bool>& axes);

Geometry with_margins(Geometry geometry, const Margins& margins);

}  // namespace kplane
