#pragma once

#include <span>

#include "training/cost.hpp"

namespace kplane::training {

/// A linear map from steps to changes of planes. Both have a row for each row of each plane.
struct Moves {
  MatrixView matrix;  // (width, dim + 1), or with `diagonal` (1, dim + 1)
  bool diagonal;

  Index width() const { return diagonal ? matrix.cols() : matrix.rows(); }

  RowMatrix apply(const RowMatrix& steps) const {
    if (diagonal) return steps * matrix.row(0).asDiagonal();
    return steps * matrix;
  }

  RowMatrix transpose(const RowMatrix& changes) const {
    return diagonal ? apply(changes) : RowMatrix(changes * matrix.transpose());
  }
};

inline std::span<const double> entries(const RowMatrix& matrix) {
  return {matrix.data(), std::size_t(matrix.size())};
}

}  // namespace kplane::training
