// Quadrature weights for the mean over frames.
#pragma once

#include <span>
#include <vector>

#include "transform/coverage.hpp"

namespace kplane {

/// At rank 1, the share of the sphere that is nearest to each view. Repeated views share a cell,
/// and a missing wedge stays empty, so that the sum falls below 1. At other ranks the weights are
/// equal, and the filter corrects for the density.
std::vector<double> view_weights(const Coverage& coverage);

/// Those shares, for distinct unit vectors in the plane.
std::vector<double> circle_cells(std::span<const double> normals);

/// In three dimensions.
std::vector<double> polygon_cells(std::span<const double> normals);

/// And in more, where they are estimates.
std::vector<double> sphere_cells(std::span<const double> normals, int dim);

}  // namespace kplane
