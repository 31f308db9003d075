// Products of polynomials that are cut off at a degree. Coefficients are in the order of
// Polynomial, so those up to any lower degree come first.
#pragma once

#include <vector>

#include "kplane/polynomial.hpp"
#include "math/monomials.hpp"

namespace kplane {

class Series {
 public:
  Series(Index dim, Index degree);

  Index dim() const { return zero_.dim(); }
  Index degree() const { return zero_.degree(); }
  const Polynomial& zero() const { return zero_; }
  std::span<const double> factorials() const { return factorials_; }

  /// The number of monomials up to a degree.
  Index size(Index degree) const { return degree < 0 ? 0 : sizes_[degree]; }
  Index size() const { return zero_.monomials(); }

  /// The number of the product of monomial n, which is below the top degree, and variable j.
  Index times(Index n, Index j) const { return products_[n * dim() + j]; }

  /// Writes the monomials of a point.
  void monomials(const double* x, double* values) const {
    values[0] = 1;
    for (Index j = 0; j < dim() && degree() > 0; ++j) values[1 + j] = x[j];
    math::Monomials{dim(), size(), zero_.factors().data()}.extend(values);
  }

  /// out += p · (slopes · x), up to a degree.
  void add_product(const double* p, const double* slopes, Index top, double* out) const {
    for (Index n = 0; n < size(top - 1); ++n) {
      for (Index j = 0; j < dim(); ++j) out[times(n, j)] += p[n] * slopes[j];
    }
  }

  /// The coefficients of p in x itself, with no centre or scale, shaped (size(), outputs).
  std::vector<double> expand(const Polynomial& p) const;

 private:
  Polynomial zero_;
  std::vector<Index> sizes_;
  std::vector<Index> products_;
  std::vector<double> factorials_;
};

}  // namespace kplane
