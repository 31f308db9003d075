// Atoms ρ(A x − t), and the geometry of their frames.
//
// Points are shaped (points, dim). T is float or double: it is the precision of the data and of the
// arithmetic, while parameters are always double, dense and row-major. `check_finite` covers the
// data and the result, so that overflow is an error too.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kplane/green.hpp"

namespace kplane {

struct AtomSet;

struct Atoms {
  Green green;
  Index dim;
  std::vector<double> frames;   // (atoms, rank, dim)
  std::vector<double> offsets;  // (atoms, rank)
};

/// Writes ρ(A_n x_i − t_n), shaped (points, atoms).
template <class T>
KPLANE_API void atom_matrix(Atoms atoms, Input<T> points, View<T> out, RunOptions options = {});

/// Writes Σ_i ρ(A_n x_i − t_n) residuals[i, k], shaped (atoms, outputs), without that matrix.
template <class T>
KPLANE_API void correlate(Atoms atoms, Input<T> points, Input<T> residuals, Index outputs,
                          View<T> out, RunOptions options = {});

/// Atoms that are checked and packed once, for many calls. Immutable, cheap to copy, and safe to
/// share between threads.
class KPLANE_API AtomPlan {
 public:
  explicit AtomPlan(Atoms atoms);

  const Atoms& atoms() const;

  /// As atom_matrix.
  template <class T>
  void matrix(Input<T> points, View<T> out, RunOptions options = {}) const;

  template <class T>
  void correlate(Input<T> points, Input<T> residuals, Index outputs, View<T> out,
                 RunOptions options = {}) const;

 private:
  friend class NativeSpace;
  std::shared_ptr<const AtomSet> atoms_;
};

/// Atoms whose parameters are in the memory of the call's device. `check_finite` covers them too.
struct DeviceAtoms {
  Green green;
  Index dim;
  std::span<const double> frames;
  std::span<const double> offsets;
};

template <class T>
KPLANE_API void atom_matrix(const DeviceAtoms& atoms, Input<T> points, View<T> out,
                            RunOptions options);

template <class T>
KPLANE_API void correlate(const DeviceAtoms& atoms, Input<T> points, Input<T> residuals,
                          Index outputs, View<T> out, RunOptions options);

/// Writes the part of each direction D that is tangent to the Stiefel manifold at its frame A:
/// D − sym(D Aᵀ) A. Here and in `retract`, arrays in host memory always stay there.
KPLANE_API void project_tangent(Index rank, Index dim, Input<double> frames,
                                Input<double> directions, View<double> out,
                                RunOptions options = {});

/// Moves each frame by the tangent part of its step, and orthonormalises it (the QR retraction).
KPLANE_API void retract(Index rank, Index dim, Input<double> frames, Input<double> steps,
                        View<double> out, RunOptions options = {});

}  // namespace kplane
