// What is left of an inversion when the directions that all frames share are set aside.
#pragma once

#include <vector>

#include "transform/geometry.hpp"

namespace kplane {

/// A tilt series is a lower-dimensional problem in the complement of its axis. Frames that share
/// nothing are their own reduced problem, and so are those with m = d or with a single row space.
struct Coverage {
  int dim;
  int rank;
  Index views;
  std::vector<double> frames;  // views × rank × dim, of the reduced problem

  /// The detector axes that filtering acts along.
  PerAxis<bool> filtered{};
  /// Empty if the reduced problem's detector is just those axes. If not, its axes on the whole
  /// detector of each view: views × rank × (the geometry's rank).
  std::vector<double> oblique_axes;
  /// For matrices that are not orthonormal: how much each view has been spread out.
  std::vector<double> jacobians;

  explicit Coverage(const Geometry& geometry);
};

}  // namespace kplane
