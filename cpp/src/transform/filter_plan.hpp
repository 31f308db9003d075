// The reconstruction filter as data, for any back end to run: a convolution of each view, padded
// with its edge values so that an object wider than the detector leaves no bright ring.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "math/cube_map.hpp"
#include "transform/fft_layout.hpp"
#include "transform/ramp.hpp"
#include "transform/response.hpp"
#include "transform/scan.hpp"

namespace kplane {

template <class T>
class FilterPlan {
 public:
  /// The filtered views reach past the detector by `margins`. The scan must outlive the plan.
  FilterPlan(const Scan& scan, const Margins& margins, Window window);

  /// Leading detector axes that are not filtered. The layouts describe the others.
  int skipped;
  FftLayout measured;
  FftLayout filtered;

  /// Whether all views have one response.
  bool shared() const { return !per_view_; }

  /// The values that `response` may write to its scratch memory.
  Index scratch_size() const;

  Response<T> response(Index view, T* scratch) const;

  /// Whether the views' responses differ only in their gains.
  bool gained() const { return per_view_ && !ball_; }

  /// If so, the response of the kResponseBlock views from `first` on, which wrap round.
  Response<T> response_across(Index first, T* scratch) const;
  Index scratch_across() const { return kResponseBlock * (scratch_size() + gains_.map.size()); }

 private:
  template <Index kViews, class Gain>
  void interpolate_gains(const Gain* gains, T* by_direction) const;
  template <class Visit>
  void for_frequencies(const Visit& visit) const;
  void tabulate_aligned();
  void write_oblique(Index view, T* response) const;
  Index directions() const { return std::ssize(corners_) >> (coverage_.rank - 1); }
  double spacing(int axis) const { return geometry_.detector_spacing[skipped + axis]; }

  const Geometry& geometry_;
  const Coverage& coverage_;
  const DensityGains& gains_;
  Window window_;
  bool per_view_ = false;

  std::vector<T> base_;  // the response without the gains
  std::optional<BallRamp> ball_;

  // Gains are interpolated once for each of a view's distinct directions, and looked up from there.
  struct Corner {
    int node;
    T share;
  };
  std::vector<Corner> corners_;
  std::vector<std::uint16_t> direction_of_;  // for each frequency; 0 is the origin
};

}  // namespace kplane
