#pragma once

#include "atoms/matrices.hpp"
#include "training/loss.hpp"

namespace kplane::training {

using MatrixView = Eigen::Map<const RowMatrix>;

/// Σ shares · loss + Σ stiffness · coefficients² / 2, where the coefficients are those of the skip
/// connection. It views arrays on the host. Values and slopes are shaped like the targets.
struct Cost {
  Loss loss;
  MatrixView targets;    // (M, q)
  MatrixView shares;     // (M, 1)
  MatrixView basis;      // (K, M): the skip connection's, a function in each row
  MatrixView stiffness;  // (K, 1)

  /// Returns the cost, and writes its gradients by the values and by the coefficients.
  double differentiate(const double* values, const RowMatrix& coefficients, double* slopes,
                       RowMatrix& by_coefficients) const;

  /// basis · (weights · values), with a weight for each point. Null weights are ones.
  RowMatrix project(const double* weights, const double* values) const;

  /// values += weights · (basisᵀ · coefficients).
  void add_skip(const double* weights, const RowMatrix& coefficients, double* values) const;
};

}  // namespace kplane::training
