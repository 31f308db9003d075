// The areas of Voronoi cells on a sphere, by counting evenly spread probes.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

#include "cpu/parallel.hpp"
#include "frames/direction_tree.hpp"
#include "frames/spread.hpp"
#include "support/memory.hpp"
#include "transform/view_weights.hpp"

namespace kplane {
namespace {

// About this many probes, with from 48 to 256 for each cell.
constexpr Index kUsualProbes = Index{1} << 16;
constexpr Index kProbeBlock = 1024;

// A cell borders on a missing cone if it reaches 6 times farther on one side than the views are
// apart on the other, over a walk that meets 4 more of them.
constexpr double kConeRatio = 6;
constexpr int kViewsToMeet = 4;

using Vector = PerAxis<double>;

double dot(const double* a, const double* b, int dim) {
  return std::inner_product(a, a + dim, b, 0.0);
}

/// A cell keeps the points whose component along `outward` is at most `limit`.
struct Cut {
  Vector outward;
  double limit;
};

/// Walks away from the farthest probe of a cell, through its view.
std::optional<Cut> find_cut(const DirectionTree& tree, const double* normal, const Vector& farthest,
                            int dim) {
  const double cosine = dot(normal, farthest.data(), dim);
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

std::vector<double> sphere_cells(std::span<const double> normals, int dim) {
  const Index count = std::ssize(normals) / dim;
  const Index probes = std::clamp(kUsualProbes, 48 * count, 256 * std::max<Index>(count, 8));
  const FrameLattice lattice(probes, 1, dim);
  const DirectionTree tree(normals, dim);
  const auto probe = [&](Index i) {
    Vector direction{};
    lattice.write(i, i + 1, direction.data());
    return direction;
  };
  require_memory(double(probes) * sizeof(DirectionTree::Match), "the weights of these views");
  const auto matches = std::make_unique_for_overwrite<DirectionTree::Match[]>(probes);
  cpu::parallel_blocks(probes, kProbeBlock, [&](Index begin, Index end) {
    double directions[kProbeBlock * kMaxDim];
    lattice.write(begin, end, directions);
    for (Index i = begin; i < end; ++i) matches[i] = tree.nearest(directions + (i - begin) * dim);
  });

  std::vector<double> squares(count);  // of each cell's reach
  std::vector<Index> farthest(count);
  for (Index i = 0; i < probes; ++i) {
    cpu::look_now_and_then(i);
    const auto [cell, square] = matches[i];
    if (square > squares[cell]) squares[cell] = square, farthest[cell] = i;
  }
  // Most cells are ordinary, so one that reaches less than twice as far as the median is too.
  std::vector<double> sorted = squares;
  std::ranges::nth_element(sorted, sorted.begin() + count / 2);
  std::vector<std::optional<Cut>> cuts(count);
  cpu::parallel_blocks(count, 256, [&](Index begin, Index end) {
    for (Index n = begin; n < end; ++n) {
      if (squares[n] <= 4 * sorted[count / 2]) continue;
      cuts[n] = find_cut(tree, &normals[n * dim], probe(farthest[n]), dim);
    }
  });

  std::vector<double> cells(count);
  for (Index i = 0; i < probes; ++i) {
    cpu::look_now_and_then(i);
    const Index cell = matches[i].index;
    if (const auto& cut = cuts[cell]) {
      const Vector direction = probe(i);
      const double side = std::copysign(1.0, dot(direction.data(), &normals[cell * dim], dim));
      if (side * dot(direction.data(), cut->outward.data(), dim) > cut->limit) continue;
    }
    ++cells[cell];
  }
  for (double& cell : cells) cell /= double(probes);
  return cells;
}

}  // namespace kplane
