// The Green's function of a sampled symbol L, by a Hankel transform on logarithmic grids:
//
//   ρ(r) = S(m) / (2π)^m · ∫ H(ω) [Λ(ωr) − Taylor terms] d log ω,   H = ω^m / L,
//
// where Λ(x) = ₀F₁(; m/2; −x²/4) is the mean of a plane wave over the sphere. Radii and frequencies
// share one step, so the trapezoidal rule is a discrete correlation. A smooth window sums the
// oscillating tail of Λ to its limit, and beyond the samples H continues as a power, whose sums are
// geometric series.

#include "green/hankel.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cpu/parallel.hpp"
#include "green/samples.hpp"
#include "green/spherical_mean.hpp"
#include "support/errors.hpp"

namespace kplane {
namespace {

constexpr LogGrid kRadii{-32, 32};
constexpr LogGrid kProducts{kRadii.first_octave + kFrequencies.first_octave,
                            kRadii.last_octave + kFrequencies.last_octave};

/// The windowed Λ less its first `subtracted` Taylor terms, at every product ωr.
std::vector<double> sample_kernel(double b, int subtracted) {
  std::vector<double> kernel(kProducts.size());
  for (Index i = 0; i < kProducts.size(); ++i) {
    const double x = kProducts.node(i);
    if (x * x <= 4 * b) {
      kernel[i] = taylor_tail(b, subtracted, x);
      continue;
    }
    if (x < kTailWindowEnd) {
      spherical_means(b, x, {&kernel[i], 1});
      kernel[i] *= tail_window(x);
    }
    for (int j = 0; j < subtracted; ++j) kernel[i] -= taylor_term(b, j, x);
  }
  return kernel;
}

struct Integrand : HankelEnds {
  double b;                    // half the dimension
  std::vector<double> height;  // H
};

/// The sum over frequencies at every radius.
std::vector<double> transform(const Integrand& f) {
  const Index size = kFrequencies.size();
  const std::vector<double> low = sample_kernel(f.b, f.low_terms);
  const std::vector<double> high = sample_kernel(f.b, f.high_terms);
  const double* height = f.height.data();
  std::vector<double> sums(kRadii.size());
  cpu::parallel_blocks(kRadii.size(), 64, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      double sum = std::transform_reduce(height, height + kUnitFrequency, &low[i], 0.0) +
                   std::transform_reduce(height + kUnitFrequency, height + size,
                                         &high[i + kUnitFrequency], 0.0);
      sum += height[0] * low[i] * geometric_tail(f.low_power + 2 * f.low_terms);
      for (int j = 0; j < f.high_terms; ++j) {
        sum -= height[size - 1] * taylor_term(f.b, j, kProducts.node(i + size - 1)) *
               geometric_tail(-f.high_power - 2 * j);
      }
      sums[i] = sum;
    }
  });
  return sums;
}

/// ρ′(r) / r is −1/m times the same transform in two more dimensions.
Integrand slope_integrand(Integrand f) {
  for (Index k = 0; k < kFrequencies.size(); ++k) {
    f.height[k] *= -std::pow(kFrequencies.node(k), 2) / (2 * f.b);
  }
  f.b += 1;
  f.low_power += 2;
  f.high_power += 2;
  f.low_terms = std::max(f.low_terms - 1, 0);
  f.high_terms = std::max(f.high_terms - 1, 0);
  return f;
}

}  // namespace

SampledGreen invert_symbol(const Operator::Symbol& symbol, Index rank) {
  const double m = double(rank);
  require(symbol.zero_order - m <= 10, "the order of the symbol's zero must exceed the rank by at ",
          "most 10 to be tabulated, got order ", symbol.zero_order, " and m = ", rank);
  Integrand f{{symbol.zero_order, symbol.growth, rank}, m / 2, symbol.logs};
  const bool bounded = f.low_terms == 0;

  for (Index k = 0; k < kFrequencies.size(); ++k) {
    f.height[k] = m * std::log(kFrequencies.node(k)) - symbol.logs[k];
  }
  const double log_height =
      bounded ? std::ranges::max(f.height) : f.height[Index(kFrequencies.position(1))];
  for (double& height : f.height) height = std::exp(height - log_height);
  // About the share of the integral by which the continuation of the symbol can be wrong.
  const double doubt = f.height[symbol.last] * symbol.drift / (f.high_power * f.high_power);
  require(doubt < 1e-4,
          "symbol must settle to a power of an order above the rank, but at frequency ",
          kFrequencies.node(symbol.last), ", where its finite samples end, its order is ",
          symbol.growth, " and still changing; got m = ", rank);

  ProfileSamples profile{kRadii, transform(f), transform(slope_integrand(f))};
  double unit = std::max(std::abs(profile.values[Index(kRadii.position(1))]),
                         std::abs(profile.values[Index(kRadii.position(2))]));
  if (bounded) {
    unit = std::reduce(f.height.begin(), f.height.end()) +
           f.height.front() * geometric_tail(f.low_power) +
           f.height.back() * geometric_tail(-f.high_power);
  }
  for (auto* samples : {&profile.values, &profile.slopes}) {
    for (double& sample : *samples) {
      sample /= unit;
      require(std::isfinite(sample), "the Green's function of symbol is not finite in float64");
    }
  }
  profile.at_origin = bounded ? 1 : 0;
  profile.fades = bounded && std::abs(profile.values.back()) < 1e-8;

  return {{symbol.sign, log_hankel_measure(rank) + log_height + std::log(unit)},
          std::move(profile)};
}

}  // namespace kplane
