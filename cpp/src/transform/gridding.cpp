#include "transform/gridding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "support/lazy.hpp"
#include "transform/fft_layout.hpp"

namespace kplane {
namespace {

constexpr int kMinTaps = 3;
constexpr std::array kOversampling{1.25, 1.3, 1.35, 1.4, 1.5, 1.56, 1.65, 1.75,
                                   1.87, 2.0, 2.25, 2.5, 3.0, 3.5,  4.0,  5.0};

struct Quality : WindowQuality {
  GriddingWindow window;
};

/// The windows of one oversampling that have about this error. Each is assessed when first needed.
std::vector<const Quality*> windows_near(std::size_t oversampling, int widest, double tol) {
  static const std::array<std::array<Lazy<Quality>, kMaxTaps<double> + 1>, kOversampling.size()>
      table;
  std::vector<const Quality*> found;
  for (int width = kMinTaps; width <= widest && found.size() < 3; ++width) {
    const Quality& quality = table[oversampling][width].get([&] {
      const GriddingWindow window{width, kOversampling[oversampling]};
      return Quality{assess(window), window};
    });
    if (quality.aliasing < tol) found.push_back(&quality);
    if (quality.aliasing < tol / 30) break;
  }
  return found;
}

template <class T>
TapPolynomials<T> fit_taps(GriddingWindow window, double precision) {
  const std::vector<double> exact = tap_polynomials(window, precision);
  const int terms = int(exact.size()) / window.width;
  std::vector<T> coefficients(terms * kMaxTaps<T>);
  for (int p = 0; p < terms; ++p)
    std::copy_n(&exact[p * window.width], window.width, &coefficients[p * kMaxTaps<T>]);
  return {window, terms, std::move(coefficients)};
}

/// A window, with the FFT lengths that it leads to.
struct Candidate {
  const Quality* quality;
  PerAxis<Index> periods;

  /// The square of the error along an axis. An even number of samples may have one at the very edge
  /// of the window's range, which on a short axis counts for much.
  double error_square(int axis, Index samples) const {
    const double reach = quality->window.oversampling * double(samples) / double(periods[axis]);
    const double edge = samples % 2 == 0 && reach > 0.96 ? quality->at_edge : 0;
    return quality->aliasing * quality->aliasing + edge * edge / double(2 * samples);
  }
};

/// A rough count of processor cycles, fitted to measurements of the CPU kernels.
template <class T>
double cost(const Candidate& outer, const Candidate& last, int dims, double samples,
            double points) {
  const int width = outer.quality->window.width, row = last.quality->window.width;
  double cells = double(last.periods[dims - 1] + padded_taps<T>(row));
  for (int j = 0; j < dims - 1; ++j)
    cells *= double((j ? outer.periods[j] : outer.periods[j] >> 1) + width);
  const double cell_cost = (cells * sizeof(T) < 4e6 ? 1.0 : 1.5) * sizeof(T);
  const double registers = row * sizeof(T) <= 16 ? 0.7 : padded_taps<T>(row) * sizeof(T) / 32.0;
  const double rows = std::pow(width, dims - 1);
  // Speed is not worth a grid that is large, and far larger than the job's own arrays.
  const double excess = cells * sizeof(T) > 5e7 && cells > 4 * (samples + points) ? 10 : 1;
  return excess * cells * cell_cost + points * registers * (1.5 * rows + row);
}

}  // namespace

template <class T>
Gridding<T> choose_gridding(const PerAxis<Index>& shape, int dims, double points, double tol) {
  constexpr double kRounding = 2 * std::numeric_limits<T>::epsilon();
  tol = std::clamp(tol, 4 * kRounding, 0.03);

  std::vector<Candidate> candidates;
  for (std::size_t i = 0; i < kOversampling.size(); ++i) {
    PerAxis<Index> periods{};
    for (int j = 0; j < dims; ++j)
      periods[j] =
          cheapest_length(Index(std::ceil(kOversampling[i] * double(shape[j]))), j == 0, 12);
    for (const Quality* quality : windows_near(i, kMaxTaps<T>, tol))
      candidates.push_back({quality, periods});
  }

  // The cheapest pair that keeps the tolerance or, where rounding errors leave none, the nearest.
  const auto samples = product<double>(shape, dims);
  std::optional<std::pair<double, double>> best;
  const Candidate *outer = nullptr, *last = nullptr;
  for (const Candidate& first : candidates) {
    const double outer_gain = std::pow(first.quality->amplification, dims - 1);
    double outer_square = 0;
    for (int j = 0; j < dims - 1; ++j) outer_square += first.error_square(j, shape[j]);
    for (const Candidate& second : candidates) {
      const double gain = outer_gain * second.quality->amplification;
      const double square = outer_square + second.error_square(dims - 1, shape[dims - 1]) +
                            kRounding * gain * kRounding * gain;
      const double excess = std::max(square, tol * tol);
      if (best && excess > best->first) continue;
      const std::pair score{excess, cost<T>(first, second, dims, samples, points)};
      if (best && score >= *best) continue;
      best = score, outer = &first, last = &second;
    }
  }
  const double precision = tol / (3 * std::sqrt(dims));
  Gridding<T> gridding{dims, outer->periods, fit_taps<T>(outer->quality->window, precision),
                       fit_taps<T>(last->quality->window, precision)};
  gridding.periods[dims - 1] = last->periods[dims - 1];
  return gridding;
}

template Gridding<float> choose_gridding(const PerAxis<Index>&, int, double, double);
template Gridding<double> choose_gridding(const PerAxis<Index>&, int, double, double);

}  // namespace kplane
