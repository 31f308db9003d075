// Functions of a direction, tabulated on the faces of a cube. Opposite directions are the same.
#pragma once

#include "kplane/transform.hpp"
#include "math/portable.hpp"

namespace kplane::math {

/// Face f holds the directions whose largest coordinate is f, on a grid of (cells + 1) nodes along
/// each of the other axes.
struct CubeMap {
  int dim;
  int cells;

  KPLANE_FORMULA Index face_size() const {
    Index size = 1;
    for (int j = 1; j < dim; ++j) size *= cells + 1;
    return size;
  }

  KPLANE_FORMULA Index size() const { return dim * face_size(); }

  /// Writes the unit vector of a node.
  KPLANE_FORMULA void direction(Index node, double* unit) const {
    const int face = int(node / face_size());
    double square = 0;
    for (int j = dim - 1; j >= 0; --j) {
      unit[j] = j == face ? 1 : 2.0 * double(node % (cells + 1)) / cells - 1;
      if (j != face) node /= cells + 1;
      square += unit[j] * unit[j];
    }
    for (int j = 0; j < dim; ++j) unit[j] /= std::sqrt(square);
  }

  /// Returns the face of a non-zero vector, and writes its dim − 1 coordinates there, in cells.
  KPLANE_FORMULA int locate(const double* vector, double* coordinates) const {
    int face = 0;
    for (int j = 1; j < dim; ++j) face = std::abs(vector[j]) > std::abs(vector[face]) ? j : face;
    for (int j = 0; j < dim; ++j) {
      if (j != face) *coordinates++ = (vector[j] / vector[face] + 1) * cells / 2;
    }
    return face;
  }

  KPLANE_FORMULA Index nearest(const double* vector) const {
    double coordinates[kMaxDim];
    Index node = locate(vector, coordinates);
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): no coordinate is negative
    for (int j = 0; j < dim - 1; ++j) node = node * (cells + 1) + Index(coordinates[j] + 0.5);
    return node;
  }

  /// Calls visit(node, weight) for the 2^(dim − 1) terms of a multilinear interpolation.
  template <class Visit>
  KPLANE_FORMULA void for_corners(const double* vector, const Visit& visit) const {
    double coordinates[kMaxDim];
    const int face = locate(vector, coordinates);
    for (int corner = 0; corner < 1 << (dim - 1); ++corner) {
      Index node = face;
      double weight = 1;
      for (int j = 0; j < dim - 1; ++j) {
        const int cell = coordinates[j] < cells ? int(coordinates[j]) : cells - 1,
                  up = corner >> j & 1;
        weight *= up ? coordinates[j] - cell : 1 - (coordinates[j] - cell);
        node = node * (cells + 1) + cell + up;
      }
      visit(node, weight);
    }
  }

  /// `values` has one for each node.
  KPLANE_FORMULA double interpolate(const float* values, const double* vector) const {
    double sum = 0;
    for_corners(vector, [&](Index node, double weight) { sum += weight * values[node]; });
    return sum;
  }
};

}  // namespace kplane::math
