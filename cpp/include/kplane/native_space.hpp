// The native space of an operator. docs/native-space.md defines it.
#pragma once

#include <memory>
#include <span>

#include "kplane/atoms.hpp"
#include "kplane/polynomial_projector.hpp"
#include "kplane/transform.hpp"

namespace kplane {

class SmoothedGreen;

/// Immutable, cheap to copy, and safe to share between threads.
class KPLANE_API NativeSpace {
 public:
  NativeSpace(Operator op, Index dim, Index rank);

  const Green& green() const { return green_; }
  Index dim() const { return dim_; }

  /// Onto the operator's null space.
  PolynomialProjector projector() const { return {dim_, green_.op().null_degree()}; }

  /// The length of an offset below which `kernel` works. Only tabulated operators have a limit.
  double offset_range() const;

  /// Writes the stable kernel, each atom less its projection, as atom_matrix writes the atoms.
  /// They must have this space's `green()`.
  template <class T>
  void kernel(Atoms atoms, Input<T> points, View<T> out, RunOptions options = {}) const;

  template <class T>
  void kernel(const AtomPlan& atoms, Input<T> points, View<T> out, RunOptions options = {}) const;

  template <class T>
  void kernel(const DeviceAtoms& atoms, Input<T> points, View<T> out, RunOptions options) const;

 private:
  /// Checks that atoms are this space's. Null where there is nothing to project onto.
  KPLANE_INTERNAL const SmoothedGreen* smoothed_for(const Green& green, Index dim) const;

  Green green_;
  Index dim_;
  std::shared_ptr<const SmoothedGreen> smoothed_;
};

/// A plan for the density u = K L_t R f, on the grid and the detector of a transform.
class KPLANE_API Analysis {
 public:
  Analysis(const NativeSpace& space, const Transform& transform);

  /// Arrays are as for Transform::forward.
  template <class T>
  void operator()(const T* volume, T* density, CallOptions options = {}) const {
    filtered_.forward(volume, density, options);
  }

  template <class T>
  void operator()(Input<T> volume, View<T> density, RunOptions options = {}) const {
    filtered_.forward(volume, density, options);
  }

 private:
  Transform filtered_;
};

}  // namespace kplane
