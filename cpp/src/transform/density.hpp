// The correction of the filter for frames that do not follow the Haar law.
#pragma once

#include <span>
#include <vector>

#include "math/cube_map.hpp"
#include "transform/coverage.hpp"

namespace kplane {

/// For each view, and each direction on its detector, one over the density with which all the
/// slices cover that direction. The density is 1 for Haar frames.
struct DensityGains {
  math::CubeMap map{};
  /// views × map.size(). Empty at rank 1 or d, which need no correction, and for frames too few to
  /// have a density.
  std::vector<float> values;

  DensityGains(const Geometry& geometry, const Coverage& coverage, std::span<const double> weights);

  const float* of_view(Index view) const { return &values[view * map.size()]; }
};

}  // namespace kplane
