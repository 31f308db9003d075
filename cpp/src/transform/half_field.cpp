#include "transform/half_field.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "math/portable.hpp"
#include "transform/view_weights.hpp"

namespace kplane {
namespace {

using math::kPi;

// In samples. Padding with the edge's value makes up for a far side that is longer by less than the
// first. The taper rises over at least the second, where the overlap has room for that.
constexpr double kLeastExcess = 8, kLeastRise = 32;

/// The detector axis that lies across the rotation axis in every view, to within 8°.
std::optional<int> axis_across(const Geometry& geometry, const Coverage& coverage) {
  for (int a = 0; a < geometry.rank; ++a) {
    bool across = coverage.filtered[a];
    for (Index i = a; i < std::ssize(coverage.oblique_axes); i += geometry.rank)
      across &= std::abs(coverage.oblique_axes[i]) > 0.99;
    if (across) return a;
  }
  return {};
}

/// Empty unless the directions in which the far sides point go all the way round.
std::vector<double> shares_of_turn(const Geometry& geometry, const Coverage& coverage, int axis) {
  // At half the angles, the views are those of a half turn.
  Coverage halved = coverage;
  std::vector<double> angles;
  for (Index p = 0; p < geometry.views; ++p) {
    const double along =
        coverage.oblique_axes.empty() ? 1 : coverage.oblique_axes[p * geometry.rank + axis];
    const double side = std::copysign(1.0, along * geometry.offset(p, axis));
    double* normal = &halved.frames[2 * p];
    angles.push_back(std::atan2(side * normal[1], side * normal[0]));
    normal[0] = std::cos(angles.back() / 2), normal[1] = std::sin(angles.back() / 2);
  }
  std::ranges::sort(angles);
  angles.push_back(angles.front() + 2 * kPi);
  if (std::ranges::adjacent_find(angles, [](double a, double b) { return b - a > kPi / 2; }) !=
      angles.end())
    return {};
  std::vector<double> shares = view_weights(halved);
  if (std::reduce(shares.begin(), shares.end()) < 1 - 1e-9) shares.clear();
  return shares;
}

}  // namespace

HalfField::HalfField(const Geometry& geometry, const Coverage& coverage) {
  if (!geometry.orthonormal || coverage.dim != 2 || coverage.rank != 1) return;
  const std::optional<int> across = axis_across(geometry, coverage);
  if (!across) return;
  axis = *across;
  const Index samples = geometry.detector_shape[axis];
  const double spacing = geometry.detector_spacing[axis], half = double(samples - 1) / 2;
  double least = HUGE_VAL, most = 0;
  for (Index p = 0; p < geometry.views; ++p) {
    const double off_centre = std::abs(geometry.offset(p, axis)) / spacing;
    least = std::min(least, off_centre), most = std::max(most, off_centre);
  }
  const bool covers = std::max(geometry.reach(axis, -1), geometry.reach(axis, 1)) <= half + 1;
  if (2 * least < kLeastExcess || covers) return;
  weights = shares_of_turn(geometry, coverage, axis);
  if (weights.empty()) return;

  const double overlap = half - most;  // on either side of the axis, in every view
  const double rise = std::min(2 * overlap, std::max(2 * least, kLeastRise));
  const auto seen = [&](double t) {
    return std::pow(std::sin(kPi / 2 * std::clamp((t + overlap) / rise, 0.0, 1.0)), 2);
  };
  for (Index p = 0; p < geometry.views; ++p) {
    const double offset = geometry.offset(p, axis) / spacing;
    for (Index i = 0; i < samples; ++i) {
      const double t = std::copysign(1.0, offset) * (offset + double(i) - half);
      const double step = t > 0 ? 2 : t < 0 ? 0 : 1;
      tapers.push_back(std::abs(t) < overlap ? 2 * seen(t) / (seen(t) + seen(-t)) : step);
    }
  }
}

}  // namespace kplane
