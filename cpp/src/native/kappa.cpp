#include "native/kappa.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "green/log_grid.hpp"
#include "green/spherical_mean.hpp"
#include "support/errors.hpp"
#include "support/lazy.hpp"

namespace kplane {
namespace {

constexpr double kBand = 0.75, kWidth = 32;
constexpr double kSamplesPerUnit = 1024;

/// Writes x^(a + k) / Γ(a + k + 1) for each k, over their sum, outwards from the largest.
void write_poisson_weights(double a, double x, std::vector<double>& weights) {
  const Index size = std::ssize(weights), mode = Index(std::max(x - a, 0.0));
  double sum = weights[mode] = 1;
  for (Index k = mode + 1; k < size; ++k)
    sum += weights[k] = weights[k - 1] * (x / (a + double(k)));
  for (Index k = mode; k > 0; --k) sum += weights[k - 1] = weights[k] * ((a + double(k)) / x);
  for (double& weight : weights) weight /= sum;
}

}  // namespace

// The spectrum is the chance that a normal vector with a mean of length wω stays within wb. That is
// a Poisson mixture of central chi-squared laws.
KappaSpectrum::KappaSpectrum(Index dim) {
  constexpr Index kTerms = 800;
  std::vector<double> outside(kTerms), weights(kTerms);
  write_poisson_weights(double(dim) / 2, std::pow(kWidth * kBand, 2) / 2, outside);
  std::exclusive_scan(outside.begin(), outside.end(), outside.begin(), 0.0);
  samples_.resize(Index((kEnd - kFlatUntil) * kSamplesPerUnit) + 2);
  for (Index i = 0; i < std::ssize(samples_); ++i) {
    const double frequency = kFlatUntil + double(i) / kSamplesPerUnit;
    write_poisson_weights(0, std::pow(kWidth * frequency, 2) / 2, weights);
    for (Index k = 0; k < kTerms; ++k) samples_[i] += weights[k] * outside[k];
  }
}

const KappaSpectrum& KappaSpectrum::of(Index dim) {
  static const std::array<Lazy<KappaSpectrum>, kLargestKappaDim + 1> table;
  dim = std::min(dim, kLargestKappaDim);
  return table[dim].get([&] { return KappaSpectrum(dim); });
}

double KappaSpectrum::stopped(double frequency) const {
  if (frequency <= kFlatUntil) return 0;
  return frequency < kEnd ? interpolate(samples_, (frequency - kFlatUntil) * kSamplesPerUnit) : 1;
}

RadialPieces tabulate_kappa(Index dim, int degree) {
  require(dim <= kLargestKappaDim, "the dual functions are known up to d = ", kLargestKappaDim,
          ", got d = ", dim);
  const double half = double(dim) / 2, b = half + 1, decay = -1 / (2 * kWidth * kWidth);
  const double height = std::pow(kBand * kBand / (4 * math::kPi), half) / std::tgamma(b);
  const auto sample = [&](double r, std::span<double> terms) {
    spherical_means(b, kBand * r, terms);
    double factor = height * std::exp(decay * r * r);
    for (int j = 0; j <= degree; factor *= taylor_ratio(b, j++, kBand)) terms[j] *= factor;
    // The product with the terms of the Gaussian.
    for (int j = degree; j > 0; --j) {
      double gaussian = 1;
      for (int i = 1; i <= j; ++i) terms[j] += (gaussian *= decay / i) * terms[j - i];
    }
  };
  return {degree + 1, math::kKappaReach, sample};
}

}  // namespace kplane
