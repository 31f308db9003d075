// Runs a DirectPlan.
#pragma once

#include <vector>

#include "cpu/direct_slices.hpp"
#include "cpu/layers.hpp"
#include "transform/direct_plan.hpp"

namespace kplane::cpu {

/// Views that chose the same axes, and so share a copy of the volume.
struct ViewGroup {
  SliceLayout layout;
  std::vector<Index> views;
};

template <class T>
class DirectProjector {
 public:
  /// The geometry must outlive it.
  explicit DirectProjector(const Geometry& geometry);

  /// Forward, from volumes to views.
  void run(Direction direction, Transform::ViewRange range, Index count,
           const Items<T>& item) const;

 private:
  void run_one(Direction direction, Transform::ViewRange range, const Item<T>& item) const;

  const Geometry& geometry_;
  DirectPlan plan_;
  std::vector<ViewGroup> groups_;
  Index work_size_ = 0;
};

}  // namespace kplane::cpu
