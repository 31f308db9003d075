#include "native/series.hpp"

#include <algorithm>

#include "cpu/parallel.hpp"
#include "support/memory.hpp"

namespace kplane {
namespace {

Polynomial zero_polynomial(Index dim, Index degree) {
  return {dim, degree, 1, std::vector<double>(Polynomial::monomial_count(dim, degree))};
}

/// Horner's rule over the tree of p's monomials, in which a child is its parent times a variable.
class Expander {
 public:
  Expander(const Series& series, const Polynomial& p, Index output)
      : series_(series), p_(p), output_(output), children_(p.monomials() + 1) {
    children_[0] = 1;
    for (Index n = 1; n < p.monomials(); ++n) ++children_[1 + p.factors()[2 * n]];
    for (Index n = 0; n < p.monomials(); ++n) children_[n + 1] += children_[n];
  }

  /// The part of p that descends from monomial n, divided by it. It has at most this degree.
  std::vector<double> below(Index n, Index degree) const {  // NOLINT(misc-no-recursion)
    const Index top = std::min(degree, series_.degree());
    std::vector<double> sum(series_.size(top));
    sum[0] = p_.coefficients()[n * p_.outputs() + output_];
    for (Index child = children_[n]; child < children_[n + 1]; ++child) {
      const Index j = p_.factors()[2 * child + 1];
      const std::vector<double> part = below(child, degree - 1);
      for (Index k = 0; k < std::ssize(part); ++k) {
        const double scaled = part[k] / p_.scale()[j];
        sum[k] -= scaled * p_.centre()[j];
        if (k < series_.size(top - 1)) sum[series_.times(k, j)] += scaled;
      }
    }
    return sum;
  }

 private:
  const Series& series_;
  const Polynomial& p_;
  Index output_;
  std::vector<Index> children_;  // those of n run from entry n to entry n + 1
};

}  // namespace

Series::Series(Index dim, Index degree) : zero_(zero_polynomial(dim, degree)) {
  for (Index k = 0; k <= degree; ++k) sizes_.push_back(Polynomial::monomial_count(dim, k));
  require_memory(8 * double(size(degree - 1)) * double(dim),
                 "the monomials of this degree and dimension");
  products_.resize(size(degree - 1) * dim);
  factorials_.resize(size(), 1);
  const std::span<const Index> factors = zero_.factors();
  std::vector<double> last_power(size());
  for (Index n = 1; n < size(); ++n) {
    const Index parent = factors[2 * n], j = factors[2 * n + 1];
    products_[parent * dim + j] = n;
    last_power[n] = 1 + (factors[2 * parent + 1] == j ? last_power[parent] : 0);
    factorials_[n] = factorials_[parent] * last_power[n];
  }
  // A variable that comes before a monomial's last one swaps places with it.
  for (Index n = 1; n < size(degree - 1); ++n) {
    const Index parent = factors[2 * n], last = factors[2 * n + 1];
    for (Index j = 0; j < last; ++j) products_[n * dim + j] = times(times(parent, j), last);
  }
}

std::vector<double> Series::expand(const Polynomial& p) const {
  std::vector<double> coefficients(size() * p.outputs());
  if (degree() < 0 || p.degree() < 0) return coefficients;
  cpu::parallel_for(p.outputs(), [&](Index k) {
    const std::vector<double> column = Expander(*this, p, k).below(0, p.degree());
    for (Index n = 0; n < std::ssize(column); ++n) coefficients[n * p.outputs() + k] = column[n];
  });
  return coefficients;
}

}  // namespace kplane
