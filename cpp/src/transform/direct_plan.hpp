// The direct method as data, for any back end to run.
#pragma once

#include <vector>

#include "math/direct.hpp"
#include "transform/geometry.hpp"

namespace kplane {

/// Each view chooses the axes whose columns, times the spacings, have the largest determinant.
struct DirectPlan {
  explicit DirectPlan(const Geometry& geometry);

  math::DirectViews views() const { return {dim, rank, orders.data(), maps.data(), scales.data()}; }

  /// Throws if T cannot hold the views' scales.
  template <class T>
  void require_range() const;

  int dim;
  int rank;
  std::vector<int> orders;
  std::vector<double> maps;
  std::vector<double> scales;
};

}  // namespace kplane
