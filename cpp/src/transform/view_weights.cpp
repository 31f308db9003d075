#include "transform/view_weights.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cpu/parallel.hpp"
#include "frames/repeats.hpp"
#include "support/integers.hpp"

namespace kplane {
namespace {

using std::numbers::pi;

// A gap is a missing wedge if it is over 8 times the widest of the 8 gaps on either side. That
// spares random angles, and bridges up to 7 dropped views however the angles were rounded.
constexpr int kNeighbours = 8;
constexpr double kWedgeRatio = 8.05;

struct Side {
  double widest = 0;
  double typical = 0;  // weighted by length, so that near repeats do not count
};

/// The gaps next to one, towards `direction` (±1). They must span a sixteenth of it: a cluster of
/// near repeats, from a scan of many turns, says nothing about the angular step.
Side look_aside(const std::vector<double>& gaps, Index gap, int direction) {
  const Index count = std::ssize(gaps);
  Side side;
  double length = 0;
  for (Index i = 1; i < count && (i <= kNeighbours || length < gaps[gap] / 16); ++i) {
    const double next = gaps[wrap(gap + direction * i, count)];
    side.widest = std::max(side.widest, next);
    side.typical += next * next;
    length += next;
    if (kWedgeRatio * side.widest >= gaps[gap]) break;
  }
  side.typical /= length;
  return side;
}

}  // namespace

std::vector<double> circle_cells(std::span<const double> normals) {
  const Index count = std::ssize(normals) / 2;
  std::vector<std::pair<double, Index>> sorted;
  sorted.reserve(count);
  for (Index n = 0; n < count; ++n) {
    cpu::look_now_and_then(n);
    sorted.emplace_back(std::fmod(std::atan2(normals[2 * n + 1], normals[2 * n]) + pi, pi), n);
  }
  std::ranges::sort(sorted);
  std::vector<double> gaps(count), cells(count);
  for (Index i = 0; i < count; ++i) {
    gaps[i] = (i + 1 < count ? sorted[i + 1].first : sorted[0].first + pi) - sorted[i].first;
  }
  for (Index i = 0; i < count; ++i) {
    cpu::look_now_and_then(i);
    const Side below = look_aside(gaps, i, -1), above = look_aside(gaps, i, 1);
    const bool wedge = count > 1 && gaps[i] > kWedgeRatio * std::max(below.widest, above.widest);
    cells[sorted[i].second] += (wedge ? below.typical : gaps[i]) / (2 * pi);
    cells[sorted[(i + 1) % count].second] += (wedge ? above.typical : gaps[i]) / (2 * pi);
  }
  return cells;
}

std::vector<double> view_weights(const Coverage& coverage) {
  const int dim = coverage.dim;
  std::vector<double> weights(coverage.views, 1 / double(coverage.views));
  if (coverage.rank > 1 || dim == 1) return weights;

  const Repeats repeats(coverage.frames, 1, dim);
  std::vector<double> normals;
  for (Index leader : repeats.leaders) {
    const double* normal = &coverage.frames[leader * dim];
    normals.insert(normals.end(), normal, normal + dim);
  }
  const std::vector<double> cells = dim == 2   ? circle_cells(normals)
                                    : dim == 3 ? polygon_cells(normals)
                                               : sphere_cells(normals, dim);
  std::vector<double> sharers(cells.size());
  for (Index group : repeats.group_of) ++sharers[group];
  for (Index p = 0; p < coverage.views; ++p) {
    weights[p] = cells[repeats.group_of[p]] / sharers[repeats.group_of[p]];
  }
  return weights;
}

}  // namespace kplane
