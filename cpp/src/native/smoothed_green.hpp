// σ = κ ∗ ρ on R^m, whose Taylor polynomial is the projection of an atom. Its terms are those of
// math/stable_kernel.hpp, and like a profile it lacks the Green's function's constant.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "device/cache.hpp"
#include "kplane/green.hpp"
#include "math/stable_kernel.hpp"
#include "native/kappa.hpp"
#include "support/lazy.hpp"

namespace kplane {

class SmoothedGreen {
 public:
  /// For κ on R^dim, and terms up to a degree of at least 0.
  SmoothedGreen(Green green, Index dim, Index degree);

  const Green& green() const { return green_; }
  int degree() const { return form_.degree; }

  /// Writes the terms at one radius, by a quadrature of up to 100 µs. With `stretch`, κ is that
  /// many times wider, as it is for an atom of scaled points.
  void integrate(double r, double stretch, std::span<double> terms) const;

  /// The same from a table, which is built on first use at the cost of kTableCost quadratures.
  static constexpr Index kTableCost = 2000;
  math::Smoothed tabulated() const;

  /// Where that table ends. It is infinite for powers.
  double range() const { return range_; }

  /// Whether float32 arithmetic serves float32 data. A table leaves the kernel to a subtraction,
  /// and high degrees have coefficients out of its range.
  bool suits_float() const { return form_.is_power && form_.degree <= 8; }

  template <class T>
  math::StableKernel<T> kernel() const;

  /// Names what can make the kernel not finite.
  [[noreturn]] void fail_overflow(std::string_view precision) const;

  DeviceCache on_devices;

 private:
  void sum_moments();
  double moment(int p, Index node) const;
  template <class Weight>
  void add_nodes(double r, Index first, double end, const Weight& weight,
                 std::span<double> terms) const;
  void integrate_difference(double r, double stretch, std::span<double> terms) const;

  Green green_;
  const KappaSpectrum& spectrum_;
  math::Smoothed form_;
  double half_rank_;
  double range_;
  std::vector<double> frequencies_;
  std::vector<double> heights_;  // of H, times the measure
  std::vector<double> moments_;  // [p][node], unless ρ is a power
  Lazy<RadialPieces> pieces_;
};

}  // namespace kplane
