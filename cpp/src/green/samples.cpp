#include "green/samples.hpp"

#include "cpu/parallel.hpp"
#include "green/chebyshev.hpp"
#include "math/profile.hpp"

namespace kplane {

// The profile is a mixture of Gaussians, ∫ exp(ν u − e^u − r² e^(−u) / 4) du / Γ(ν). The integrand
// is analytic and falls doubly exponentially, so the trapezoidal rule is exact to rounding.
ProfileSamples sample_matern(double nu) {
  ProfileSamples samples{{-64, 10}, {}, {}, 1.0, true};
  samples.values.resize(samples.radii.size());
  samples.slopes.resize(samples.radii.size());
  const double log_gamma = std::log(std::tgamma(nu));
  cpu::parallel_blocks(samples.radii.size(), 64, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const double r = samples.radii.node(i), reach = 50 + 3 * nu + r;
      const double step = std::min(0.2, 0.5 / std::sqrt(nu + r));
      const Index last = Index(std::log(reach) / step) + 1;
      double value = 0, slope = 0;
      for (Index k = Index(std::log(r * r / (4 * reach)) / step) - 1; k <= last; ++k) {
        const double u = double(k) * step, variance = std::exp(u);
        const double term = std::exp(nu * u - variance - r * r / (4 * variance) - log_gamma);
        value += term;
        slope -= term / (2 * variance);
      }
      samples.values[i] = step * value;
      samples.slopes[i] = step * slope;
    }
  });
  return samples;
}

template <class T>
std::vector<T> fit_pieces(LogGrid radii, const std::vector<double>& samples, double below,
                          double above) {
  constexpr int kTerms = math::Table<T>::kTerms, kPerOctave = 1U << math::Table<T>::kBits;
  using Fit = ChebyshevFit<kTerms>;
  const Fit fit;

  const int count = (radii.last_octave - radii.first_octave) * kPerOctave;
  std::vector<T> pieces((count + 2) * kTerms);
  pieces[0] = T(below);
  pieces[(count + 1) * kTerms] = T(above);
  for (int piece = 0; piece < count; ++piece) {
    // A window of whole octaves keeps the positions small, and so exact.
    const int octave = piece / kPerOctave, start = std::max(octave - 1, 0);
    const auto window = std::span(samples).subspan(start * LogGrid::kPerOctave);
    typename Fit::Vector values;
    for (int k = 0; k < kTerms; ++k) {
      const double mantissa = 1 + (piece % kPerOctave + 0.5 + Fit::node(k)) / kPerOctave;
      values[k] = interpolate(window, (octave - start + std::log2(mantissa)) * LogGrid::kPerOctave);
    }
    const auto terms = fit.terms(values);
    for (int k = 0; k < kTerms; ++k) pieces[(piece + 1) * kTerms + k] = T(terms[k]);
  }
  return pieces;
}

template std::vector<float> fit_pieces(LogGrid, const std::vector<double>&, double, double);
template std::vector<double> fit_pieces(LogGrid, const std::vector<double>&, double, double);

}  // namespace kplane
