#include "cpu/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cpu/parallel.hpp"
#include "math/orthonormalize.hpp"
#include "math/slice.hpp"

namespace kplane::cpu {
namespace {

constexpr double kTileBytes = 600e3;
// Tiles are this much longer along the last axis, whose rows are adjacent in memory.
constexpr double kElongation = 2;
// Small spectra are cut finer than the cache asks for, to give the threads something to share.
constexpr double kWantedTiles = 48;

/// Halves the longest side of the tiles until they are small enough.
template <class T>
PerAxis<Index> count_tiles(const SlicePlan<T>& plan, bool whole) {
  PerAxis<Index> counts{};
  counts.fill(1);
  if (whole) return counts;
  const double points = double(plan.views) * double(plan.view.size);
  const double wanted = std::min(kWantedTiles, points / 10'000);
  while (true) {
    double bytes = 2 * sizeof(T), longest = 0;
    int axis = -1;
    for (int j = 0; j < plan.dim; ++j) {
      const double side = plan.band[j] * (j ? 2 : 1) / double(counts[j]);
      const int width = plan.gridding.taps(j).window.width;
      const int footprint = j == plan.dim - 1 ? padded_taps<T>(width) : width;
      const double length = j == plan.dim - 1 ? side / kElongation : side;
      bytes *= side + width;
      // A tile must be wider than a footprint, or two of one colour could reach across it.
      if (side / 2 >= footprint + 1 && length >= longest) longest = length, axis = j;
    }
    const bool enough = bytes <= kTileBytes && product<double>(counts, plan.dim) >= wanted;
    if (enough || axis < 0) return counts;
    counts[axis] *= 2;
  }
}

/// Writes the vectors whose dot products with a point on a slice give its frequency indices.
void dual_rows(const double* steps, const double* basis, int rank, int dim, double* duals) {
  const auto dot = [&](const double* a, const double* b) {
    return std::inner_product(a, a + dim, b, 0.0);
  };
  for (int b = rank - 1; b >= 0; --b) {
    const double* row = steps + b * dim;
    double* dual = std::copy_n(basis + b * dim, dim, duals + b * dim) - dim;
    for (int a = b + 1; a < rank; ++a) {
      const double along = dot(steps + a * dim, basis + b * dim);
      for (int j = 0; j < dim; ++j) dual[j] -= along * duals[a * dim + j];
    }
    double height = dot(row, basis + b * dim);
    if (!(height * height > 1e-8 * dot(row, row)))
      height = std::numeric_limits<double>::quiet_NaN();
    for (int j = 0; j < dim; ++j) dual[j] /= height;
  }
}

}  // namespace

template <class T>
Tiling::Tiling(const SlicePlan<T>& plan, bool whole) : counts(count_tiles(plan, whole)) {
  const int dim = plan.dim, rank = plan.rank;
  for (int j = 0; j < dim; ++j) {
    const Index across = counts[j] * (j ? 1 : 2);
    for (Index i = 0; i <= across; ++i) {
      edges[j].push_back(plan.band[j] * (double(2 * i - across) / double(across)));
    }
  }

  // Slices crowd together at the origin.
  std::vector<std::pair<double, Index>> by_distance;
  PerAxis<Index> index{};
  do {
    double square = 0;
    for (int j = 0; j < dim; ++j) {
      const double* edge = &edges[j][index[j] + (j ? 0 : counts[0])];
      square += (edge[0] + edge[1]) * (edge[0] + edge[1]);
    }
    by_distance.emplace_back(square, std::ssize(by_distance));
  } while (advance(index, counts, dim));
  std::ranges::sort(by_distance);
  colours.resize(std::size_t{1} << dim);
  for (const auto& [square, tile] : by_distance) {
    index = unravel(tile, counts, dim);
    std::size_t colour = 0;
    for (int j = 0; j < dim; ++j) colour = 2 * colour + index[j] % 2;
    colours[colour].push_back(tile);
    all.push_back(tile);
  }
  std::erase_if(colours, [](const auto& tiles) { return tiles.empty(); });

  const Index size = rank * dim, pitch = plan.views + kPadding;
  bases.resize(size * pitch);
  duals.resize(plan.views * size);
  inverses.resize(plan.views * dim);
  for (Index p = 0; p < plan.views; ++p) {
    cpu::look_now_and_then(p);
    const double* steps = &plan.steps[p * size];
    double basis[kMaxDim * kMaxDim];
    std::copy_n(steps, size, basis);
    math::orthonormalize(basis, rank, dim);
    dual_rows(steps, basis, rank, dim, &duals[p * size]);
    const bool dependent = std::isnan(duals[p * size]);
    for (Index i = 0; i < size; ++i)
      bases[i * pitch + p] = float(dependent ? duals[p * size] : basis[i]);
    for (int j = 0; j < dim; ++j) inverses[p * dim + j] = math::inverse_step(steps[size - dim + j]);
  }
}

template Tiling::Tiling(const SlicePlan<float>&, bool);
template Tiling::Tiling(const SlicePlan<double>&, bool);

}  // namespace kplane::cpu
