#pragma once

#include <Eigen/Core>

#include "transform/geometry.hpp"

namespace kplane {

/// Up to the size of a frame, and never on the heap.
using SmallMatrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor, kMaxDim, kMaxDim>;

inline Eigen::Map<const SmallMatrix> matrix_of(const Geometry& geometry, Index view) {
  return {geometry.row(view, 0), geometry.rank, geometry.dim};
}

}  // namespace kplane
