// Planes, weights and the skip connection move together, by L-BFGS.
#pragma once

#include <optional>

#include "training/moves.hpp"
#include "training/passes.hpp"

namespace kplane::training {

/// Where a slide starts, and units for its steps in which the objective's curvature is about 1. The
/// weights are v = ‖w‖ w, so that the penalty λ‖w‖² is smooth in the roots w.
struct SlideStart {
  MatrixView planes;      // (N · rank, dim + 1)
  MatrixView reach;       // (N · rank, 1): multiplies the steps of each row
  MatrixView roots;       // (N, q)
  MatrixView root_steps;  // (N, N), lower triangular: the inverse root of the roots' Hessian
  // The skip connection takes back the part of the atoms that it can express.
  MatrixView free;       // (K, q): its coefficients before it does so
  MatrixView skip_root;  // (K, K): the inverse root of their Hessian
  MatrixView rows;       // (M, 1): the Hessian by the values
};

struct SlideEnd {
  RowMatrix planes, weights, coefficients;
};

/// Descends until ten evaluations gain less than `least_gain`. Returns the lowest point, unless no
/// value was finite.
std::optional<SlideEnd> slide(const Green& green, Passes& passes, const Cost& cost,
                              const Moves& moves, const SlideStart& start, double lam,
                              Index evaluations, double least_gain);

}  // namespace kplane::training
