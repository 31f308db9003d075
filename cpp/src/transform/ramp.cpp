#include "transform/ramp.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/padded_fft.hpp"
#include "cpu/parallel.hpp"
#include "green/spherical_mean.hpp"
#include "math/filter.hpp"

namespace kplane {
namespace {

using math::kPi;

double integer_power(double base, int power) {
  double result = 1;
  while (power-- > 0) result *= base;
  return result;
}

/// The Fourier transform of an even sequence given by value(|i|), at the frequencies 0 … period
/// / 2.
class CosineTransform {
 public:
  explicit CosineTransform(Index period) : fft_(layout_for(period)) {}

  template <class Value>
  std::vector<double> operator()(const Value& value) const {
    const FftAxis& axis = fft_.layout().axes[0];
    std::vector<double> samples(axis.period), spectrum(2 * fft_.layout().size);
    for (Index i = 0; i < axis.count; ++i)
      samples[i] = samples[(axis.period - i) % axis.period] = value(i);
    fft_.analyze(cpu::Samples<const double>::dense(samples.data(), fft_.layout()), spectrum.data(),
                 1);
    for (Index k = 0; k < axis.count; ++k) spectrum[k] = spectrum[2 * k];
    spectrum.resize(axis.count);
    return spectrum;
  }

 private:
  static FftLayout layout_for(Index period) {
    FftLayout layout{.dims = 1, .axes = {{{period, period, 0, 0, period / 2 + 1}}}};
    layout.allot();
    return layout;
  }

  cpu::PaddedFft<double> fft_;
};

/// On a line, the band-limited response (1/π) ∫₀^π ω^k cos(iω) dω has a closed form.
std::vector<double> line_ramp(int power, Index period, double spacing) {
  const double unit = integer_power(1 / spacing, power) / kPi;
  return CosineTransform(period)([&](Index i) {
    if (i == 0) return unit * integer_power(kPi, power + 1) / (power + 1);
    const double sign = i % 2 ? -1 : 1, square = double(i) * double(i);
    double integral = power % 2 ? (sign - 1) / square : 0;
    for (int k = 2 + power % 2; k <= power; k += 2) {
      integral = k * (integer_power(kPi, k - 1) * sign - (k - 1) * integral) / square;
    }
    return unit * integral;
  });
}

/// Adds factor · ⊗ vectors to a C-ordered table.
void add_outer_product(double factor, const std::vector<double>* vectors, int dims,
                       double*& table) {
  for (double value : vectors[0]) {
    if (dims == 1) {
      *table++ += factor * value;
    } else {
      add_outer_product(factor * value, vectors + 1, dims - 1, table);
    }
  }
}

// BallRamp's table. Past its end the tail is under 1e-4 of |ω|^k.
constexpr double kTailStep = 0.04;
constexpr Index kTailEntries = 2500;

}  // namespace

// Unless k is even, |ω|^k is a mixture ∫ exp(−τ|ω|²) τ^(−k/2−1) dτ / Γ(−k/2) of Gaussians, up to a
// polynomial. They are separable, and only the wide ones wrap: this swaps each of those for its cut
// version.
void cut_tails(double factor, double power, int dims, const PerAxis<Index>& periods,
               const PerAxis<double>& spacing, std::vector<double>& ramp) {
  if (std::fmod(power, 2) == 0) return;
  constexpr double kLogStep = 0.25;  // of the Gaussians' widths
  std::vector<CosineTransform> transforms;
  PerAxis<double> narrowest{};  // that an axis both resolves and cuts
  double widest = 0;
  for (int a = 0; a < dims; ++a) {
    transforms.emplace_back(periods[a]);
    narrowest[a] = std::max(double(periods[a]) / 12, 1.2) * spacing[a];
    widest = std::max(widest, 15 * double(periods[a]) * spacing[a]);
  }
  const auto share = [&](double width) {
    return 2 * factor * kLogStep * std::pow(width * width / 2, -power / 2) /
           std::tgamma(-power / 2);
  };
  double width = *std::min_element(narrowest.begin(), narrowest.begin() + dims);
  while (width < widest) {
    cpu::look_for_interruption();
    PerAxis<std::vector<double>> whole, cut;
    for (int a = 0; a < dims; ++a) {
      const double samples = width / spacing[a];
      for (Index k = 0; k <= periods[a] / 2; ++k) {
        const double scaled = 2 * kPi * double(k) / double(periods[a]) * samples;
        whole[a].push_back(scaled < 10 ? std::exp(-scaled * scaled / 2) : 0);
      }
      cut[a] = width < narrowest[a] ? whole[a] : transforms[a]([&](Index i) {
        return std::exp(-double(i * i) / (2 * samples * samples)) / (std::sqrt(2 * kPi) * samples);
      });
    }
    double* table = ramp.data();
    add_outer_product(share(width), cut.data(), dims, table);
    add_outer_product(-share(width), whole.data(), dims, table = ramp.data());
    width *= std::exp(kLogStep);
  }
  // Wider Gaussians are all tail, and reach only frequency 0.
  ramp[0] -= share(width) / (1 - std::exp(-power * kLogStep));
}

std::vector<double> box_ramp(int power, int dims, const PerAxis<Index>& periods,
                             const PerAxis<double>& spacing) {
  if (dims == 1) return line_ramp(power, periods[0], spacing[0]);
  PerAxis<Index> counts{}, index{};
  for (int a = 0; a < dims; ++a) counts[a] = periods[a] / 2 + 1;
  std::vector<double> ramp;
  ramp.reserve(product(counts, dims));
  do {
    double square = 0;
    for (int a = 0; a < dims; ++a) {
      square += integer_power(2 * kPi * double(index[a]) / (double(periods[a]) * spacing[a]), 2);
    }
    ramp.push_back(integer_power(std::sqrt(square), power));
    cpu::look_now_and_then(std::ssize(ramp));
  } while (advance(index, counts, dims));
  cut_tails(1, power, dims, periods, spacing, ramp);
  return ramp;
}

// Far out, the response is C / r^(dims + k), and it is zero for even k. So the tail's multiplier at
// x is C · S(dims) · x^k · ∫ₓ^∞ Λ_(dims/2)(u) u^(−k−1) du.
BallRamp::BallRamp(int power, int dims) : power_(power) {
  if (power % 2 == 0) return;
  const double constant = std::pow(2, power) * std::tgamma((dims + power) / 2.0) *
                          math::sphere_area(dims) /
                          (std::pow(kPi, dims / 2.0) * std::tgamma(-power / 2.0) * power);
  tail_.resize(kTailEntries + 1, constant);
  double integral = 0;
  for (Index i = 2 * kTailEntries; i > 0; --i) {
    const double x = double(i) * kTailStep;
    double mean = 0;
    spherical_means(dims / 2.0, x + kTailStep / 2, {&mean, 1});
    integral += mean * (integer_power(1 / x, power) - integer_power(1 / (x + kTailStep), power));
    if (i <= kTailEntries) tail_[i] *= integer_power(x, power) * integral;
  }
}

double BallRamp::operator()(double frequency, double radius) const {
  const double ramp = integer_power(frequency, power_), position = frequency * radius / kTailStep;
  if (tail_.empty() || position >= kTailEntries) return ramp;
  const auto i = Index(position);
  return ramp -
         std::lerp(tail_[i], tail_[i + 1], position - double(i)) / integer_power(radius, power_);
}

}  // namespace kplane
