#include "transform/missing_cones.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "cpu/parallel.hpp"

namespace kplane {
namespace {

// A cell borders on a missing cone if it reaches 6 times farther on one side than the views are
// apart on the other, over a walk that meets 4 more of them.
constexpr double kConeRatio = 6;
constexpr int kViewsToMeet = 4;

using Vector = PerAxis<double>;

/// Walks away from the farthest point of a cell, through its view.
std::optional<Cut> find_cut(const DirectionTree& tree, const double* normal, const Vector& farthest,
                            int dim) {
  const double cosine = std::inner_product(normal, normal + dim, farthest.data(), 0.0);
  const double reach = std::acos(std::min(std::abs(cosine), 1.0));
  Vector outward{}, point{};
  for (int j = 0; j < dim; ++j) {
    outward[j] = (farthest[j] - cosine * normal[j]) / std::copysign(std::sin(reach), cosine);
  }
  std::vector<double> distances;
  Index current = -1;
  int met = -1;
  for (int step = 0; met < kViewsToMeet || step < 8; ++step) {
    const double angle = reach * (step + 0.5) / 32;
    if (angle > std::numbers::pi / 2) return {};
    for (int j = 0; j < dim; ++j)
      point[j] = std::cos(angle) * normal[j] - std::sin(angle) * outward[j];
    const auto [index, square] = tree.nearest(point.data());
    if (kConeRatio * std::sqrt(square) > reach) return {};
    distances.push_back(std::sqrt(square));
    met += index != std::exchange(current, index);
  }
  // Along a regular row of views, the median distance is a quarter of their step.
  const auto median = distances.begin() + std::ssize(distances) / 2;
  std::ranges::nth_element(distances, median);
  return Cut{outward, 2 * *median};
}

}  // namespace

std::vector<std::optional<Cut>> find_cuts(const DirectionTree& tree,
                                          std::span<const double> normals,
                                          const std::vector<double>& squares,
                                          const std::function<Vector(Index)>& farthest) {
  const Index count = std::ssize(squares);
  const int dim = int(std::ssize(normals) / count);
  // Most cells are ordinary, so one that reaches less than twice as far as the median is too.
  std::vector<double> sorted = squares;
  std::ranges::nth_element(sorted, sorted.begin() + count / 2);
  std::vector<std::optional<Cut>> cuts(count);
  cpu::parallel_blocks(count, 256, [&](Index begin, Index end) {
    for (Index n = begin; n < end; ++n) {
      if (squares[n] > 4 * sorted[count / 2])
        cuts[n] = find_cut(tree, &normals[n * dim], farthest(n), dim);
    }
  });
  return cuts;
}

}  // namespace kplane
