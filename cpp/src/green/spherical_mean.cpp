#include "green/spherical_mean.hpp"

#include <algorithm>
#include <utility>

#include "kplane/runtime.hpp"

namespace kplane {

double taylor_term(double b, int j, double x) {
  double term = 1;
  for (int k = 0; k < j; ++k) term *= taylor_ratio(b, k, x);
  return term;
}

double taylor_tail(double b, int first, double x) {
  double sum = 0, term = taylor_term(b, first, x);
  for (int k = first; k < first + 24 && sum + term != sum; ++k) {
    sum += term;
    term *= taylor_ratio(b, k, x);
  }
  return sum;
}

// Λ_(c−1) = Λ_c − x² Λ_(c+1) / 4c(c − 1) is stable upwards while c < x, and downwards always.
void spherical_means(double b, double x, std::span<double> out) {
  const double quarter = x * x / 4;
  const Index count = std::ssize(out);
  if (x >= b + double(count)) {
    const bool whole = b == std::floor(b);
    const double lowest = whole ? 1 : 0.5;
    double lower = whole ? ::j0(x) : std::cos(x), upper = (whole ? 2 * ::j1(x) : std::sin(x)) / x;
    for (auto k = Index(lowest - b); k < count; ++k) {
      if (k >= 0) out[k] = lower;
      const double c = b + double(k + 1);
      lower = std::exchange(upper, (upper - lower) * (c * (c - 1) / quarter));
    }
    return;
  }
  const Index top = std::max(count, Index(quarter - b) + 1);
  double upper = taylor_tail(b + double(top + 1), 0, x), lower = taylor_tail(b + double(top), 0, x);
  for (Index k = top; k > 0; --k) {
    const double c = b + double(k);
    upper = std::exchange(lower, lower - quarter / (c * (c - 1)) * upper);
    if (k <= count) out[k - 1] = lower;
  }
}

}  // namespace kplane
