// σ is the Hankel transform of green/hankel.cpp, with κ's spectrum under the integral. Its term j
// is
//
//   τ_j Σ H(ω) κ̂(ω) ω^(2j) Λ_(b+j)(ωr),   b = m/2,   τ_j ω^(2j) = term j of Λ_b(ω)'s series,
//
// over the same nodes. Where ωr ≤ 1 and κ̂ = 1, Λ's series turns that sum into moments of H. Those
// that diverge take the finite part that ρ has, so σ and ρ have the same polynomial part.

#include "native/smoothed_green.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "green/green.hpp"
#include "green/hankel.hpp"
#include "green/spherical_mean.hpp"
#include "support/errors.hpp"

namespace kplane {
namespace {

using math::kKappaReach;

/// Of Λ's series, for arguments up to 1.
constexpr int kSeriesTerms = 11;

/// A term that falls faster than ω to minus this is below rounding from ω = 1e4 on.
constexpr double kSteep = 4;

/// The last node at or below a frequency.
Index node_below(double frequency) { return Index(std::floor(kFrequencies.position(frequency))); }

/// At a multiple of 1/2.
double digamma(double x) {
  const bool whole = x == std::floor(x);
  double sum = -std::numbers::egamma - (whole ? 0 : 2 * std::numbers::ln2);
  for (Index k = 1; double(k) < x; ++k) sum += 1 / (x - double(k));
  return sum;
}

/// The kernel of a tabulated ρ is a difference, whose error grows with ρ. The range ends where ρ is
/// 1e6 times its size near r = 1, unless that is within κ's reach.
double tabulated_range(const ProfileSamples& profile) {
  const auto large =
      std::ranges::find_if(profile.values, [](double v) { return std::abs(v) > 1e6; });
  const double r = profile.radii.node(large - profile.values.begin());
  using Table = math::RadialTable;
  return Table::radius(std::floor(Table::position(std::clamp(r, kKappaReach, 2e8))));
}

}  // namespace

SmoothedGreen::SmoothedGreen(Green green, Index dim, Index degree)
    : green_(std::move(green)),
      spectrum_(KappaSpectrum::of(dim)),
      form_{.table = {},
            .degree = int(degree),
            .is_power = green_.op().kind() == Operator::Kind::fractional_laplacian,
            .logarithmic = green_.data().shape == math::Shape::even_log,
            .power = green_.op().order() - double(green_.rank())},
      half_rank_(double(green_.rank()) / 2),
      range_(form_.is_power ? HUGE_VAL : kKappaReach),
      frequencies_(Operator::symbol_frequencies()) {
  const Operator& op = green_.op();
  const bool sampled = op.kind() == Operator::Kind::radial;
  const auto& [constant, profile] = green_.data().sampled;
  const double log_factor = log_hankel_measure(green_.rank()) - constant.log_magnitude;
  for (Index k = 0; k < kFrequencies.size(); ++k) {
    const double log_frequency = double(k - kUnitFrequency) * LogGrid::kStep;
    const double log_symbol = sampled ? op.sampled_symbol().logs[k]
                              : form_.is_power
                                  ? op.order() * log_frequency
                                  : op.order() / 2 * std::log1p(std::pow(frequencies_[k], 2));
    heights_.push_back((sampled ? 1 : constant.sign) *
                       std::exp(log_factor + 2 * half_rank_ * log_frequency - log_symbol));
  }
  if (sampled) range_ = tabulated_range(profile);
  if (!form_.is_power) sum_moments();
}

void SmoothedGreen::sum_moments() {
  const HankelEnds ends(green_.op().zero_order(), green_.op().order(), green_.rank());
  const Index size = kFrequencies.size();
  moments_.resize((form_.degree + kSeriesTerms) * size);
  for (int p = 0; p < form_.degree + kSeriesTerms; ++p) {
    double* sums = &moments_[p * size];
    Index known = kUnitFrequency - 1;
    if (p >= ends.low_terms) {
      sums[known = 0] = heights_.front() * (1 + geometric_tail(ends.low_power + 2 * p));
    } else if (p < ends.high_terms) {
      sums[known = size - 1] = -heights_.back() * geometric_tail(-ends.high_power - 2 * p);
    }
    const double growth = std::expm1(2 * p * LogGrid::kStep),
                 decay = std::expm1(-2 * p * LogGrid::kStep);
    for (Index k = known + 1; k < size; ++k)
      sums[k] = sums[k - 1] + (decay * sums[k - 1] + heights_[k]);
    for (Index k = known; k > 0; --k)
      sums[k - 1] = sums[k] - heights_[k] + growth * (sums[k] - heights_[k]);
  }
}

/// Σ H(ω) (ω / ω_node)^(2p) over the nodes up to this one.
double SmoothedGreen::moment(int p, Index node) const {
  if (!form_.is_power) return moments_[p * kFrequencies.size() + node];
  if (2 * p != form_.power) return heights_[node] * (1 + geometric_tail(2 * p - form_.power));
  // Counting from this frequency gives r^(2p) log r with no multiple of r^(2p) beside it.
  const double log_start = std::numbers::ln2 + (digamma(p + 1) + digamma(half_rank_ + p)) / 2;
  return heights_[node] * (double(node - kUnitFrequency) + 0.5 - log_start / LogGrid::kStep);
}

/// Adds the nodes from `first` up to the frequency `end`, each times weight(ω).
template <class Weight>
void SmoothedGreen::add_nodes(double r, Index first, double end, const Weight& weight,
                              std::span<double> terms) const {
  std::vector<double> means(terms.size());
  for (Index k = first; k < kFrequencies.size() && frequencies_[k] < end; ++k) {
    const double frequency = frequencies_[k];
    spherical_means(half_rank_, frequency * r, means);
    double factor = heights_[k] * weight(frequency);
    for (int j = 0; j <= form_.degree; factor *= taylor_ratio(half_rank_, j++, frequency))
      terms[j] += factor * means[j];
  }
}

void SmoothedGreen::integrate(double r, double stretch, std::span<double> terms) const {
  require(stretch >= 1e-12 && stretch <= 1e12,
          "the network's scale must be from 1e-12 to 1e12 to project it, got ", 1 / stretch);
  // Out of κ's reach σ is ρ, and any smooth end for the integral will do.
  const bool near = r < kKappaReach * stretch;
  if (!near && form_.is_power) {
    math::PowerTerms powers(form_.power, form_.logarithmic, r);
    for (double& term : terms) term = powers.next();
    return;
  }
  const Index last = node_below(1 / std::max(r, near ? stretch / KappaSpectrum::kFlatUntil : 0));
  if (last < 0) {
    const bool fades = green_.data().sampled.profile.fades;
    return std::fill(terms.begin(), terms.end(),
                     fades ? 0 : std::numeric_limits<double>::infinity());
  }
  const double frequency = frequencies_[last];
  double leading = 1;
  for (int j = 0; j <= form_.degree; leading *= taylor_ratio(half_rank_, j++, frequency)) {
    double factor = leading;
    terms[j] = 0;
    for (int i = 0; i < kSeriesTerms; factor *= taylor_ratio(half_rank_ + j, i++, frequency * r))
      terms[j] += factor * moment(i + j, last);
  }
  add_nodes(
      r, last + 1, near ? KappaSpectrum::kEnd / stretch : kTailWindowEnd / r,
      [&](double omega) {
        return near ? 1 - spectrum_.stopped(omega * stretch) : tail_window(omega * r);
      },
      terms);
  if (!form_.is_power || form_.power <= kSteep) return;
  // A finite part loses as many digits as the factorial of its power has, and ρ − σ loses none.
  std::vector<double> differences(terms.size());
  integrate_difference(r, stretch, differences);
  math::PowerTerms powers(form_.power, form_.logarithmic, std::max(r, 1e-30));
  for (int j = 0; j <= form_.degree && form_.power - 2 * j > kSteep; ++j)
    terms[j] = powers.next() - differences[j];
}

/// The terms of ρ − σ, which has no low frequencies. Near r = 0, only the steep ones are right.
void SmoothedGreen::integrate_difference(double r, double stretch, std::span<double> terms) const {
  std::ranges::fill(terms, 0);
  const double end = std::clamp(kTailWindowEnd / r, KappaSpectrum::kEnd / stretch, 1e4 / stretch);
  add_nodes(
      r, node_below(KappaSpectrum::kFlatUntil / stretch), end,
      [&](double omega) { return tail_window(omega * r) - 1 + spectrum_.stopped(omega * stretch); },
      terms);
}

math::Smoothed SmoothedGreen::tabulated() const {
  const auto sample = [&](double r, std::span<double> terms) {
    const bool difference = form_.is_power && r >= math::Smoothed::kDifferenceFrom;
    difference ? integrate_difference(r, 1, terms) : integrate(r, 1, terms);
  };
  const auto build = [&] {
    return RadialPieces(form_.degree + 1, form_.is_power ? kKappaReach : range_, sample);
  };
  math::Smoothed form = form_;
  form.table = pieces_.get(build).table();
  return form;
}

template <class T>
math::StableKernel<T> SmoothedGreen::kernel() const {
  // On a line, an odd power is a polynomial on either side of its kink.
  if (green_.rank() == 1 && green_.data().shape == math::Shape::odd_power)
    return {tabulated(), 1, 0};
  // The subtraction may lose this many bits before the series takes over.
  constexpr double kLostBits = sizeof(T) == 4 ? 6 : 10;
  const double bits_per_term = kLostBits / (form_.degree + 1);
  const double wanted = std::numeric_limits<T>::digits - kLostBits;
  return {tabulated(), std::exp2(-bits_per_term), int(std::ceil(wanted / bits_per_term))};
}

void SmoothedGreen::fail_overflow(std::string_view precision) const {
  if (form_.is_power) green_.data().fail_overflow(precision);
  fail("the kernel is not finite: an offset is beyond ", range_,
       ", the range of this tabulated operator, or the result overflows ", precision);
}

template math::StableKernel<float> SmoothedGreen::kernel() const;
template math::StableKernel<double> SmoothedGreen::kernel() const;

}  // namespace kplane
