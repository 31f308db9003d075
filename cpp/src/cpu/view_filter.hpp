// Runs a FilterPlan.
#pragma once

#include "cpu/padded_fft.hpp"
#include "cpu/slices.hpp"
#include "transform/filter_plan.hpp"

namespace kplane::cpu {

template <class T>
class ViewFilter {
 public:
  /// The scan must outlive it.
  ViewFilter(const Scan& scan, const Margins& margins, Window window);

  /// Filters `count` views from number `first` on, which `in` and `out` start with. Forward, `out`
  /// has the margins; transposed, `in` has. The numbers run on through a batch.
  void apply(Direction direction, const Samples<const T>& in, const Samples<T>& out, Index first,
             Index count) const;

  /// How many views make a task.
  Index views_per_task() const;

 private:
  bool goes_across() const;
  void convolve(Direction direction, const Samples<const T>& in, const Samples<T>& out, Index first,
                Index count) const;
  void taper(const Samples<const T>& in, const Samples<T>& out, Index first, Index count) const;

  const HalfField& half_field_;
  int rank_;
  FilterPlan<T> plan_;
  PaddedFft<T> measured_;
  PaddedFft<T> filtered_;
  PerAxis<Index> detector_shape_;
  Index views_;
};

}  // namespace kplane::cpu
