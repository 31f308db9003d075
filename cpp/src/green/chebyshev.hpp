#pragma once

#include <Eigen/Core>
#include <Eigen/LU>

#include "math/portable.hpp"

namespace kplane {

/// Interpolates a function at the Chebyshev nodes of [−1/2, 1/2].
template <int kTerms>
class ChebyshevFit {
 public:
  using Vector = Eigen::Matrix<double, kTerms, 1>;

  ChebyshevFit() {
    Eigen::Matrix<double, kTerms, kTerms> powers;
    for (int k = 0; k < kTerms; ++k) {
      for (int j = 0; j < kTerms; ++j) powers(k, j) = std::pow(node(k), j);
    }
    solver_.compute(powers);
  }

  static double node(int k) { return 0.5 * std::cos(math::kPi * (k + 0.5) / kTerms); }

  /// The polynomial with these values at the nodes, constant term first.
  Vector terms(const Vector& values) const { return solver_.solve(values); }

 private:
  Eigen::PartialPivLU<Eigen::Matrix<double, kTerms, kTerms>> solver_;
};

}  // namespace kplane
