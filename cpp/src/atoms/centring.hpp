// The centre of math/centring.hpp, folded into the atoms on the host.
#pragma once

#include <span>

#include "atoms/atom_set.hpp"
#include "support/workspace.hpp"

namespace kplane {

/// Kernels work on u = (x − origin) · inverse_scale, rounded to their precision only then.
struct Centring {
  /// No centre: the origin is the atoms' shift.
  explicit Centring(const AtomSet& atoms);

  /// Centres on the median of a few of the points, if they lie far from the shift for their spread.
  Centring(const AtomSet& atoms, const float* points, Index count);

  /// Float64 would gain nothing, since the folding is no more precise than its kernels.
  Centring(const AtomSet& atoms, const double* /*points*/, Index /*count*/) : Centring(atoms) {}

  bool moved() const { return !anchors.empty(); }

  Scratch<double> storage;
  std::span<double> origin;
  std::span<double> centre;         // the origin in the atoms' coordinates
  std::span<const double> anchors;  // measured from the centre; empty if that is 0
  double length = 0;                // of the centre
};

}  // namespace kplane
