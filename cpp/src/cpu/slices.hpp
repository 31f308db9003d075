// The kernels between the grid's spectrum and the views' spectra, which are its slices.
#pragma once

#include "cpu/isa.hpp"
#include "cpu/tiling.hpp"
#include "transform/request.hpp"
#include "transform/slice_plan.hpp"

namespace kplane::cpu {

/// The slices of views `begin` to `end`, one after another.
template <class T>
struct Slices {
  const SlicePlan<T>& plan;
  const Tiling& tiling;
  Index begin;
  Index end;
  T* values;
};

/// Several problems with one geometry. Their window weights are computed once.
struct Group {
  Index members = 1;
  Index spectrum_stride = 0;  // from one member to the next
  Index slices_stride = 0;
};

/// Interpolates the spectrum at the points of the slices that lie in one tile. Transposed, it adds
/// those points' values into the spectrum.
template <Isa isa, class T>
void slice_tile(Direction direction, T* spectrum, const Slices<T>& slices, Index tile, Group group);

/// What multiplies a slice on its way to or from its view.
template <class T>
struct Modulation {
  const AxisFactors<T>& factors;
  double turn;  // of the plan's phases: 1 forward, −1 transposed
  double scale;
  const double* view_weights = nullptr;
};

/// Multiplies the slices, and zeroes them outside the grid's band. `layout` gives their strides.
template <Isa isa, class T>
void modulate(const Slices<T>& slices, const FftLayout& layout, const Modulation<T>& modulation);

}  // namespace kplane::cpu
