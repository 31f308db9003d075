// Runs a ScatterPlan.
#pragma once

#include <span>

#include "cpu/padded_fft.hpp"
#include "cpu/slices.hpp"
#include "transform/scatter_plan.hpp"

namespace kplane::cpu {

template <class T>
class Scatterer {
 public:
  Scatterer(const Geometry& geometry, double tol);

  /// Backprojects one set of views.
  void run(const T* views, const double* weights, std::span<const double> points, T* values) const;

 private:
  SlicePlan<T> slices_;
  Tiling tiling_;
  ScatterPlan<T> plan_;
  PaddedFft<T> coarse_;
  PaddedFft<T> fine_;
};

/// Adds to `values` the fine views `begin` to `end` at `count` points. `fine` starts with the
/// first.
template <Isa isa, class T>
void scatter_kernel(const ScatterPlan<T>& plan, const Samples<const T>& fine, Index begin,
                    Index end, const double* points, Index count, T* values);

}  // namespace kplane::cpu
