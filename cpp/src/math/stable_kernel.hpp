// The stable kernel g = ρ(|y − t|) − T[σ(|y − t|)] at y = A x, where σ = κ ∗ ρ and T takes the
// Taylor polynomial about y = 0.
//
// A radial function is expanded in its squared argument, |t|² + δ with δ = |y|² − 2 y·t. Its
// "terms" are the coefficients of the powers of δ. So T is a polynomial in y·t and |y|² alone.
//
// Far from the origin the two parts of g cancel. There, g = (ρ − T[ρ]) + T[ρ − σ], and the first
// part is summed as the rest of the Taylor series.
#pragma once

#include "math/radial_table.hpp"
#include "math/stiefel.hpp"

namespace kplane::math {

/// The terms of r^power or of r^power log r, one after another. r must be positive.
class PowerTerms {
 public:
  KPLANE_FORMULA PowerTerms(double power, bool logarithmic, double r)
      : half_(power / 2),
        inverse_(1 / (r * r)),
        logarithmic_(logarithmic),
        plain_(std::pow(r, power)),
        logged_(logarithmic ? plain_ * std::log(r) : 0) {}

  KPLANE_FORMULA double next() {
    const double term = logarithmic_ ? logged_ : plain_, step = inverse_ / ++count_;
    logged_ = (logged_ * half_ + plain_ / 2) * step;
    plain_ *= half_-- * step;
    return term;
  }

 private:
  double half_, inverse_;
  bool logarithmic_;
  double plain_, logged_;
  int count_ = 0;
};

/// A profile's σ, as plain data.
struct Smoothed {
  /// From here on, the table of a power holds ρ − σ, which fades, and not σ, which grows.
  static constexpr double kDifferenceFrom = 16;
  /// Nearer atoms have too small a ρ to cancel.
  static constexpr double kFarFrom = 4;

  RadialTable table;
  int degree;
  bool is_power;
  bool logarithmic;
  double power;

  KPLANE_FORMULA bool is_far(double r) const { return is_power && r >= kFarFrom; }

  /// Calls use(j, term j of σ, term j of ρ − σ). The last is 0 unless r is far. Beyond the range of
  /// a tabulated profile, σ is NaN.
  template <class Use>
  KPLANE_FORMULA void for_terms(double r, const Use& use) const {
    const RadialTable::Place place = table.locate(r);
    if (!is_far(r)) {
      constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
      for (int j = 0; j <= degree; ++j) use(j, place.terms ? place.value(j) : kNan, 0.0);
      return;
    }
    PowerTerms terms(power, logarithmic, r);
    for (int j = 0; j <= degree; ++j) {
      const double stored = place.terms ? place.value(j) : 0, rest = terms.next() - stored;
      use(j, r < kDifferenceFrom ? stored : rest, r < kDifferenceFrom ? rest : stored);
    }
  }
};

/// The scalar twin of the SIMD function.
KPLANE_FORMULA bool any(bool condition) { return condition; }

/// The kernel in the arithmetic T. Each atom has a record of fields: the three that are named, the
/// coefficients of T[σ], those of T[ρ − σ], and its offset or centre.
template <class T>
struct StableKernel {
  enum Field {
    kUnit,   // 1 / max(|t|, 1)
    kLimit,  // of |y|², below which the series is used
    kGain,   // |t|^(power / (degree + 1)), which keeps the series within the range of T
    kFirstCoefficient
  };

  Smoothed smoothed;
  double ratio;  // the largest |y| / |t| for the series
  int terms;     // of the series

  KPLANE_FORMULA int coefficients() const {
    return (smoothed.degree + 2) * (smoothed.degree + 2) / 4;
  }
  KPLANE_FORMULA int first_anchor() const { return kFirstCoefficient + 2 * coefficients(); }

  /// Writes the record of atom n, with its fields `stride` apart.
  KPLANE_FORMULA void write_record(const AtomView& atoms, Index n, T* record, Index stride) const {
    const double* anchor = (atoms.radial() ? atoms.centres : atoms.offsets) + n * atoms.rank;
    double square = 0;
    for (Index a = 0; a < atoms.rank; ++a) {
      record[(first_anchor() + a) * stride] = T(anchor[a]);
      square += anchor[a] * anchor[a];
    }
    const double r = std::sqrt(square), length = r > 1 ? r : 1;
    const int degree = smoothed.degree;
    const bool far = smoothed.is_far(r);
    record[kUnit * stride] = T(1 / length);
    record[kLimit * stride] = T(far ? ratio * ratio * square : -1);
    record[kGain * stride] = T(far && terms > 0 ? std::pow(r, smoothed.power / (degree + 1)) : 1);
    smoothed.for_terms(r, [&](int j, double smooth, double difference) {
      // δ^j has C(j, i) |y|^(2i) (−2 y·t)^(j − i), of degree j + i.
      double factor = times_power(1.0, -2 * length, j);
      for (int i = 0; i <= j && j + i <= degree; ++i) {
        const int field = kFirstCoefficient + i * (degree + 2 - i) + j - i;
        record[field * stride] = T(factor * smooth);
        record[(field + coefficients()) * stride] = T(difference == 0 ? 0 : factor * difference);
        factor *= (j - i) / (-2 * length * (i + 1));
      }
    });
  }

  /// g, from the profile's value, y·t and |y|². `field(k)` reads the atom's record.
  template <class V, class Read>
  KPLANE_FORMULA V value(V profile, V product, V square, const Read& field) const {
    const V along = product * field(kUnit);
    const V near = profile - taylor(along, square, field, kFirstCoefficient);
    const auto far = field(kLimit) > square;
    if (!any(far)) return near;
    V sum = taylor(along, square, field, kFirstCoefficient + coefficients());
    if (terms > 0) {
      sum = sum + (smoothed.logarithmic ? rest<true>(along, square, field(kUnit), field(kGain))
                                        : rest<false>(along, square, field(kUnit), field(kGain)));
    }
    return select(far, sum, near);
  }

 private:
  template <class V, class Read>
  KPLANE_FORMULA V taylor(V along, V square, const Read& field, int first) const {
    const int degree = smoothed.degree;
    if (degree == 1) return field(first + 1) * along + field(first);
    int k = first + coefficients();
    V sum(0);
    for (int top = degree % 2; top <= degree; top += 2) {
      V part = field(--k);
      for (int l = top; l > 0; --l) part = part * along + field(--k);
      sum = sum * square + part;
    }
    return sum;
  }

  /// ρ − T[ρ], by the recurrence of the Gegenbauer polynomials.
  template <bool kLogarithmic, class V>
  KPLANE_FORMULA V rest(V along, V square, V unit, V gain) const {
    struct Terms {
      V last, before;
    };
    const auto step = [&](Terms now, int k, V a, V b) {
      const T fall = T(2 + smoothed.power) / T(k);
      return Terms{a * V(2 - fall) * now.last + b * V(fall - 1) * now.before, now.last};
    };
    // The terms of r^power log r are the derivatives of those of r^power with respect to the power.
    // Those end at the degree, and two steps later the derivatives follow their recurrence alone.
    Terms plain{V(1), V(0)}, logged{V(0), V(0)};
    const auto step_both = [&](int k, V a, V b) {
      if constexpr (kLogarithmic) {
        logged = step(logged, k, a, b);
        logged.last = logged.last + (b * plain.before - a * plain.last) * V(1 / T(k));
      }
      plain = step(plain, k, a, b);
    };
    const V scaled = unit * gain, a = along * unit, b = square * unit * unit;
    int k = 1;
    for (; k <= smoothed.degree + 1; ++k) step_both(k, along * scaled, square * scaled * scaled);
    plain.before *= gain, logged.before *= gain;
    V sum = kLogarithmic ? logged.last : plain.last;
    step_both(k, a, b);
    Terms now = kLogarithmic ? logged : plain;
    while (++k <= smoothed.degree + terms) sum = sum + now.last, now = step(now, k, a, b);
    return sum + now.last;
  }
};

}  // namespace kplane::math
