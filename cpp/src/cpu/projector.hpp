// Runs a SlicePlan.
#pragma once

#include <span>

#include "cpu/layers.hpp"
#include "cpu/slices.hpp"
#include "cpu/view_filter.hpp"

namespace kplane::cpu {

/// Which views to take, and what turns the plain transform or its adjoint into a backprojection or
/// a filtered one.
template <class T>
struct ViewStage {
  Transform::ViewRange views;  // those that the caller's arrays hold
  double scale;
  const double* weights = nullptr;        // of the views
  const ViewFilter<T>* filter = nullptr;  // between the caller's views and the plan's
};

template <class T>
class Projector {
 public:
  Projector(const Geometry& geometry, double tol);

  const SlicePlan<T>& plan() const { return plan_; }

  /// Forward, from volumes to views.
  void run(Direction direction, Index count, const Items<T>& item, const ViewStage<T>& stage) const;

 private:
  void run_group(Direction direction, std::span<const Item<T>> items,
                 const ViewStage<T>& stage) const;
  void run_views(Direction direction, std::span<const Item<T>> items, const ViewStage<T>& stage,
                 T* spectra, Transform::ViewRange views) const;
  void exchange_views(Direction direction, const Slices<T>& slices, const Samples<T>& views,
                      const ViewStage<T>& stage) const;

  SlicePlan<T> plan_;
  Index slabs_;  // of views that run at once; with 1, tiles do
  Tiling tiling_;
  PaddedFft<T> grid_fft_;
  PaddedFft<T> view_fft_;
  Index chunk_;  // the views whose slices are held at once
  Index spectrum_size_;
  Index slices_size_;
};

}  // namespace kplane::cpu
