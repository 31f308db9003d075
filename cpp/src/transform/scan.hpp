// A geometry, with what its inversion needs. Each part is worked out when it is first asked for.
#pragma once

#include <span>

#include "support/lazy.hpp"
#include "transform/density.hpp"
#include "transform/half_field.hpp"
#include "transform/view_weights.hpp"

namespace kplane {

class Scan {
 public:
  /// Both must outlive it. `weights` may be empty.
  Scan(const Geometry& geometry, const std::vector<double>& weights)
      : geometry_(geometry), given_(weights) {}

  const Geometry& geometry() const { return geometry_; }

  const Coverage& coverage() const {
    return coverage_.get([&] { return Coverage(geometry_); });
  }

  const HalfField& half_field() const {
    return half_field_.get([&] { return HalfField(geometry_, coverage()); });
  }

  std::span<const double> weights() const {
    if (given_.empty() && half_field().applies()) return half_field().weights;
    return given_.empty() ? weights_.get([&] { return view_weights(coverage()); }) : given_;
  }

  const DensityGains& gains() const {
    return gains_.get(
        [&] { return DensityGains(geometry_, coverage(), needs_gains() ? weights() : given_); });
  }

  /// A filtered view does not end where the detector does. `fbp` keeps it over the whole shadow, so
  /// that the corners of a grid come out right.
  const Margins& margins() const {
    return margins_.get([&] {
      return geometry_.rank < geometry_.dim ? covering_margins(geometry_, coverage().filtered)
                                            : Margins{};
    });
  }

  /// At full rank the filter is only its window.
  bool needs_filter(Window window) const {
    return geometry_.rank < geometry_.dim || !geometry_.orthonormal || window != Window::none;
  }

 private:
  bool needs_gains() const { return coverage().rank > 1; }

  const Geometry& geometry_;
  const std::vector<double>& given_;
  Lazy<Coverage> coverage_;
  Lazy<HalfField> half_field_;
  Lazy<std::vector<double>> weights_;
  Lazy<DensityGains> gains_;
  Lazy<Margins> margins_;
};

}  // namespace kplane
