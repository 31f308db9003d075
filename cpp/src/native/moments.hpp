// The sums over points that pair a function with the duals m*_n, or with the basis m_n.
#pragma once

#include <functional>
#include <vector>

#include "math/radial_table.hpp"
#include "native/series.hpp"

namespace kplane {

/// What functions are paired with.
struct Pairing {
  const Series& series;
  const math::RadialTable* kappa;  // for the duals; null for the basis
};

/// With κ_j for κ's terms, Σ m*_n(x) yⁿ / n! = Σ κ_j(x) (|y|² − 2 x·y)^j. So a point need only add
/// to the moments Σ f κ_(|n| + i) xⁿ, for |n| + 2i up to the degree, and the rest is done once.
class Moments {
 public:
  Moments(Pairing pairing, Index outputs);

  /// Adds a point of norm r. The function's values lie `stride` apart.
  void add(const double* x, double r, double weight, const double* values, Index stride);

  /// Adds what visit(begin, end, moments) adds over [0, count), on all threads.
  void add_blocks(Index count, const std::function<void(Index, Index, Moments&)>& visit);

  /// Σ m*_n f / n!, which are the coefficients of P f, or Σ m_n f. Shaped (monomials, outputs).
  std::vector<double> pairings() const;

  /// About the largest sum of the magnitudes of a pairing's terms, which scales its rounding.
  double mass() const { return mass_; }

 private:
  Index width() const { return std::ssize(terms_); }

  Pairing pairing_;
  Index outputs_;
  double mass_ = 0;
  std::vector<double> sums_;                        // (outputs, width)
  std::vector<double> monomials_, kappas_, terms_;  // of one point
};

}  // namespace kplane
