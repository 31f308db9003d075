// Cuts the grid's spectrum into tiles that fit in cache. Slices are evaluated tile by tile, over
// all views, so the spectrum is read from memory once however many views cross it.
#pragma once

#include <vector>

#include "transform/slice_plan.hpp"

namespace kplane::cpu {

struct Tiling {
  /// Views that the kernel may read past the end of `bases`.
  static constexpr Index kPadding = 16;

  /// Tiles cover the half of the band where axis 0 is not negative. A tile also serves the points
  /// in its mirror image, whose values are conjugates.
  PerAxis<Index> counts{};
  PerAxis<std::vector<double>> edges;  // in cells, over the whole band, symmetric about 0

  /// Tiles of one colour never touch the same cell, so the adjoint runs them together. Each list
  /// starts with the busiest.
  std::vector<std::vector<Index>> colours;
  std::vector<Index> all;

  /// What finds the part of a view that crosses a tile.
  std::vector<float> bases;  // rank × dim × (views + kPadding): orthonormal rows that span a slice
  std::vector<double>
      duals;  // views × rank × dim: frequencies a cell; NaN if the rows are dependent
  std::vector<double> inverses;  // views × dim: math::inverse_step of the step along a line

  /// With `whole` there is a single tile.
  template <class T>
  explicit Tiling(const SlicePlan<T>& plan, bool whole = false);
};

}  // namespace kplane::cpu
