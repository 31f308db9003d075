#include "green/green.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/parallel.hpp"
#include "cpu/profile.hpp"
#include "green/symbol.hpp"
#include "support/errors.hpp"
#include "views/dense.hpp"

namespace kplane {
namespace {

using math::Shape;
using std::numbers::ln2;

/// The largest order − rank of the closed forms. Above it ρ is of no use in floating point.
constexpr double kMaxSmoothness = 100;

Shape choose_shape(const Operator& op, Index rank) {
  require(rank >= 1, "the rank m must be at least 1, got ", rank);
  const double power = op.order() - double(rank);
  require(power > 0, "the order of the operator must exceed the rank, or its Green's function is ",
          "unbounded at the origin; got order ", op.order(), " and m = ", rank);
  if (op.kind() == Operator::Kind::radial) return Shape::table;
  require(power <= kMaxSmoothness, "the order must exceed the rank by at most ", kMaxSmoothness,
          ", got order ", op.order(), " and m = ", rank);
  const double parity = std::fmod(power, 2);
  if (op.kind() == Operator::Kind::bessel_potential) {
    return parity == 1 && power <= 2 * math::kMaxMaternDegree + 1 ? Shape::matern : Shape::table;
  }
  return parity == 1 ? Shape::odd_power : parity == 0 ? Shape::even_log : Shape::power;
}

/// Every closed form has a factor over 2^α π^(m/2) Γ(α/2).
LeadingConstant closed_form_constant(const Operator& op, Index rank, Shape shape) {
  const double half_rank = double(rank) / 2, half_power = op.order() / 2 - half_rank;
  double factor = 0;
  if (op.kind() == Operator::Kind::bessel_potential) {
    factor = std::tgamma(half_power) * std::exp2(2 * half_power);
  } else if (shape == Shape::even_log) {
    factor = (std::fmod(half_power, 2) == 1 ? 2 : -2) / std::tgamma(half_power + 1);
  } else {
    factor = std::tgamma(-half_power);
  }
  return {std::copysign(1.0, factor), std::log(std::abs(factor)) - op.order() * ln2 -
                                          half_rank * std::log(math::kPi) -
                                          std::lgamma(op.order() / 2)};
}

/// For ν = n + 1/2 the profile is exp(−r) P_n(r), and its slope is −exp(−r) P_(n−1)(r) / (2n − 1).
template <class T>
void write_matern_terms(int n, double factor, T* terms) {
  for (int k = 0; k <= n; ++k) {
    terms[k] = T(factor);
    if (k < n) factor *= 2.0 * (n - k) / ((2 * n - k) * (k + 1));
  }
}

template <class T>
void evaluate_green(const Green& green, std::span<const T> radii, std::span<T> out, bool derivative,
                    RunOptions options) {
  const Index count = std::ssize(radii);
  check_data<T>(radii, "r", options);
  const T constant = green.data().constant_as<T>();
  const math::Profile<T>& profile = green.data().profile<T>();
  if (options.where.arrays_on_device()) {
    cuda::run_green(green, derivative, radii.data(), count, out.data(), options.where);
  } else {
    cpu::parallel_blocks(count, 16384, [&](Index begin, Index end) {
      cpu::dispatch([&](auto isa) {
        cpu::green_kernel<isa>(profile, constant, derivative, &radii[begin], end - begin,
                               &out[begin]);
      });
    });
  }
  green.data().check_result<T>(out, options);
}

template <class T>
void evaluate_views(const Green& green, Input<T> radii, View<T> out, bool derivative,
                    RunOptions options) {
  radii = shaped(radii, own_shape(radii.layout(), "r"), "r");
  const auto work = [&](auto r, auto values) {
    evaluate_green(green, r, values, derivative, options);
  };
  on_dense(options, work, radii, shaped(out, own_shape(radii.layout(), "r"), "out"));
}

}  // namespace

Green::Data::Data(Operator source, Index m, bool unit, std::optional<SampledGreen> saved)
    : op(std::move(source)), rank(m), normalized(unit), shape(choose_shape(op, rank)) {
  if (op.kind() == Operator::Kind::radial) {
    sampled = saved ? std::move(*saved) : invert_symbol(op.sampled_symbol(), rank);
  } else {
    sampled.constant = closed_form_constant(op, rank, shape);
    if (shape == Shape::table) sampled.profile = sample_matern((op.order() - double(rank)) / 2);
  }
  constant = sampled.constant.sign * (normalized ? 1 : std::exp(sampled.constant.log_magnitude));
  constant_as<double>();
}

template <class T>
const math::Profile<T>& Green::Data::profile() const {
  const auto prepare = [&] {
    Prepared<T> prepared{};
    math::Profile<T>& profile = prepared.profile;
    profile.shape = shape;
    if (shape == Shape::table) {
      const ProfileSamples& samples = sampled.profile;
      const double beyond = samples.fades ? 0 : std::numeric_limits<double>::infinity();
      prepared.values = fit_pieces<T>(samples.radii, samples.values, samples.at_origin, beyond);
      prepared.slopes = fit_pieces<T>(samples.radii, samples.slopes, 0, beyond);
      const int last = int(prepared.values.size()) / math::Table<T>::kTerms - 1;
      profile.values = {prepared.values.data(), samples.radii.first_octave, last};
      profile.slopes = {prepared.slopes.data(), samples.radii.first_octave, last};
      return prepared;
    }
    const double power = op.order() - double(rank);
    profile.exponent = T(power);
    profile.degree = int((power - 1) / 2);
    if (shape == Shape::matern) {
      write_matern_terms(profile.degree, 1, profile.value_terms);
      write_matern_terms(profile.degree - 1, -1.0 / (2 * profile.degree - 1), profile.slope_terms);
    }
    return prepared;
  };
  return std::get<Lazy<Prepared<T>>>(prepared_).get(prepare).profile;
}

template <class T>
T Green::Data::constant_as() const {
  if (std::isnormal(T(constant))) return T(constant);
  fail("at rank ", rank, " and order ", op.order(), " the Green's function has a constant of 1e",
       std::round(sampled.constant.log_magnitude / std::numbers::ln10), ", which ",
       kPrecisionName<T>, " cannot hold: drop it with green(m, normalized=True)");
}

void Green::Data::fail_overflow(std::string_view precision) const {
  const bool ends = shape == Shape::table && !sampled.profile.fades;
  fail("the result is not finite: it overflows ", precision,
       ends ? ", or a radius is beyond the Green's function's table, which ends at 4e9" : "",
       "; rescale the input");
}

Green::Green(Operator op, Index rank, bool normalized)
    : data_(std::make_shared<const Data>(std::move(op), rank, normalized)) {}

const Operator& Green::op() const { return data_->op; }
Index Green::rank() const { return data_->rank; }
bool Green::normalized() const { return data_->normalized; }

template <class T>
void Green::evaluate(Input<T> radii, View<T> out, RunOptions options) const {
  evaluate_views(*this, radii, out, false, options);
}

template <class T>
void Green::derivative(Input<T> radii, View<T> out, RunOptions options) const {
  evaluate_views(*this, radii, out, true, options);
}

template const math::Profile<float>& Green::Data::profile() const;
template const math::Profile<double>& Green::Data::profile() const;
template float Green::Data::constant_as() const;
template double Green::Data::constant_as() const;
template void Green::evaluate(Input<float>, View<float>, RunOptions) const;
template void Green::evaluate(Input<double>, View<double>, RunOptions) const;
template void Green::derivative(Input<float>, View<float>, RunOptions) const;
template void Green::derivative(Input<double>, View<double>, RunOptions) const;

}  // namespace kplane
