// Voronoi cells on a sphere stop short of a cone that no view looks into.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "frames/direction_tree.hpp"

namespace kplane {

/// A cell keeps the points whose component along `outward` is at most `limit`.
struct Cut {
  PerAxis<double> outward;
  double limit;
};

/// For each cell, given its farthest point and the square of the distance to that.
std::vector<std::optional<Cut>> find_cuts(const DirectionTree& tree,
                                          std::span<const double> normals,
                                          const std::vector<double>& squares,
                                          const std::function<PerAxis<double>(Index)>& farthest);

}  // namespace kplane
