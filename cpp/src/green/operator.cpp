#include <algorithm>
#include <cmath>

#include "green/symbol.hpp"
#include "support/errors.hpp"

namespace kplane {
namespace {

constexpr Index kOctave = LogGrid::kPerOctave;

/// An order that misses a whole number by rounding alone, as 4.1 − 1.1 does, is that number: beside
/// a logarithmic case the constant has a pole.
double checked_order(double order) {
  require(std::isfinite(order) && order > 0 && order <= 1e9,
          "order must be a finite number above 0 and at most 1e9, got ", order);
  return std::abs(order - std::round(order)) < 1e-14 * order ? std::round(order) : order;
}

/// The power of |ω| over the octave from sample i. Whole numbers decide the null space and the
/// logarithmic cases, so one that is missed by rounding is restored.
double local_power(const std::vector<double>& logs, Index i) {
  const double power = (logs[i + kOctave] - logs[i]) / std::numbers::ln2;
  return std::abs(power - std::round(power)) < 1e-6 ? std::round(power) + 0.0 : power;
}

/// Between samples, a zero shows as a notch in the logarithm, and a jump as a step.
void require_resolved(const std::vector<double>& logs, Index begin, Index end) {
  for (Index i = begin + 2; i + 2 < end; ++i) {
    const double fourth_difference =
        logs[i - 2] - 4 * logs[i - 1] + 6 * logs[i] - 4 * logs[i + 1] + logs[i + 2];
    require(std::abs(fourth_difference) < 0.2,
            "symbol must be continuous with no zero away from the origin, but near frequency ",
            kFrequencies.node(i), " it vanishes, jumps, resonates sharply or is lost to rounding");
  }
}

}  // namespace

Operator::Symbol::Symbol(std::vector<double> values) : samples(std::move(values)) {
  const Index size = kFrequencies.size();
  require(std::ssize(samples) == size, "symbol must have the shape of its frequencies, (", size,
          ",), got ", samples.size(), " values");
  // High powers underflow at one end and overflow at the other.
  Index begin = 0, end = size;
  while (begin < end && std::abs(samples[begin]) < 1e-290) ++begin;
  while (begin < end && std::isinf(samples[end - 1])) --end;
  require(end - begin > 4 * kOctave, "symbol must be finite and not zero away from the origin");

  sign = std::copysign(1.0, samples[begin]);
  logs.resize(size);
  for (Index i = begin; i < end; ++i) {
    require(std::isfinite(samples[i]), "symbol must be finite, but is ", samples[i],
            " at frequency ", kFrequencies.node(i));
    require(sign * samples[i] > 0,
            "symbol must have no zero away from the origin, but has one near frequency ",
            kFrequencies.node(i));
    logs[i] = std::log(sign * samples[i]);
  }
  require_resolved(logs, begin, end);

  zero_order = local_power(logs, begin);
  growth = local_power(logs, end - 1 - kOctave);
  last = end - 1;
  drift = std::abs(growth - local_power(logs, last - 2 * kOctave));
  require(zero_order >= 0, "symbol must be finite at the origin, but has a pole of order ",
          -zero_order);
  require(std::abs(local_power(logs, begin + kOctave) - zero_order) < 0.01,
          "symbol must vanish at the origin to a finite order, like a power of the frequency");
  for (Index i = begin - 1; i >= 0; --i) logs[i] = logs[i + 1] - zero_order * LogGrid::kStep;
  for (Index i = end; i < size; ++i) logs[i] = logs[i - 1] + growth * LogGrid::kStep;
}

Operator::Operator(Kind kind, double order, Index null_degree, std::shared_ptr<const Symbol> symbol)
    : kind_(kind), order_(order), null_degree_(null_degree), symbol_(std::move(symbol)) {}

Operator Operator::fractional_laplacian(double order) {
  order = checked_order(order);
  return {Kind::fractional_laplacian, order, Index(std::ceil(order)) - 1};
}

Operator Operator::bessel_potential(double order) {
  return {Kind::bessel_potential, checked_order(order), -1};
}

Operator Operator::radial(std::vector<double> samples, Index null_degree) {
  const auto symbol = std::make_shared<const Symbol>(std::move(samples));
  const Index implied = Index(std::ceil(symbol->zero_order)) - 1;
  require(null_degree == implied, "null_degree must be ", implied,
          " for a symbol that vanishes to order ", symbol->zero_order, " at the origin, got ",
          null_degree);
  return {Kind::radial, symbol->growth, null_degree, symbol};
}

std::vector<double> Operator::symbol_frequencies() {
  std::vector<double> frequencies(kFrequencies.size());
  for (Index i = 0; i < kFrequencies.size(); ++i) frequencies[i] = kFrequencies.node(i);
  return frequencies;
}

double Operator::zero_order() const {
  return symbol_ ? symbol_->zero_order : kind_ == Kind::bessel_potential ? 0 : order_;
}

double Operator::symbol(double frequency) const {
  require(std::isfinite(frequency), "frequencies must be finite, got ", frequency);
  frequency = std::abs(frequency);
  if (kind_ == Kind::fractional_laplacian) return std::pow(frequency, order_);
  if (kind_ == Kind::bessel_potential) return std::pow(std::hypot(1.0, frequency), order_);
  const double inside =
      std::clamp(frequency, kFrequencies.node(0), kFrequencies.node(kFrequencies.size() - 1));
  const double power = frequency < inside ? symbol_->zero_order : symbol_->growth;
  return symbol_->sign * std::exp(interpolate(symbol_->logs, kFrequencies.position(inside))) *
         std::pow(frequency / inside, power);
}

std::span<const double> Operator::samples() const {
  return symbol_ ? symbol_->samples : std::span<const double>{};
}

}  // namespace kplane
