// The areas of Voronoi cells on a sphere, by counting evenly spread probes.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "cpu/parallel.hpp"
#include "frames/spread.hpp"
#include "support/memory.hpp"
#include "transform/missing_cones.hpp"
#include "transform/view_weights.hpp"

namespace kplane {
namespace {

// About this many probes, with from 48 to 256 for each cell.
constexpr Index kUsualProbes = Index{1} << 16;
constexpr Index kProbeBlock = 1024;

double dot(const double* a, const double* b, int dim) {
  return std::inner_product(a, a + dim, b, 0.0);
}

}  // namespace

std::vector<double> sphere_cells(std::span<const double> normals, int dim) {
  const Index count = std::ssize(normals) / dim;
  const Index probes = std::clamp(kUsualProbes, 48 * count, 256 * std::max<Index>(count, 8));
  const FrameLattice lattice(probes, 1, dim);
  const DirectionTree tree(normals, dim);
  const auto probe = [&](Index i) {
    PerAxis<double> direction{};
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
  const auto cuts = find_cuts(tree, normals, squares, [&](Index n) { return probe(farthest[n]); });

  std::vector<double> cells(count);
  for (Index i = 0; i < probes; ++i) {
    cpu::look_now_and_then(i);
    const Index cell = matches[i].index;
    if (const auto& cut = cuts[cell]) {
      const PerAxis<double> direction = probe(i);
      const double side = std::copysign(1.0, dot(direction.data(), &normals[cell * dim], dim));
      if (side * dot(direction.data(), cut->outward.data(), dim) > cut->limit) continue;
    }
    ++cells[cell];
  }
  for (double& cell : cells) cell /= double(probes);
  return cells;
}

}  // namespace kplane
