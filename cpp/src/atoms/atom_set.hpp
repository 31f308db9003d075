// Validated atoms in float64, and what can be asked of them. Every back end starts from these.
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "cpu/atom_pack.hpp"
#include "device/cache.hpp"
#include "kplane/atoms.hpp"
#include "math/stiefel.hpp"
#include "support/lazy.hpp"

namespace kplane {

class SmoothedGreen;

struct AtomSet : Atoms {
  /// Atoms without weights have no outputs.
  explicit AtomSet(Atoms atoms, std::vector<double> atom_weights = {}, Index output_count = 0,
                   std::vector<double> input_shift = {}, std::vector<double> input_scale = {});

  math::AtomView view() const {
    return {count, rank, dim, frames.data(), offsets.data(), centres.data()};
  }
  bool radial() const { return view().radial(); }
  Index rows() const { return view().rows(); }

  /// What places each atom, (count, rank): its offset, or its centre Aᵀt if it is radial.
  std::span<const double> anchors() const { return radial() ? centres : offsets; }

  Index rank;
  Index count;
  Index outputs;
  std::vector<double> weights;
  std::vector<double> shift;
  std::vector<double> scale;
  std::vector<double> inverse_scale;
  std::vector<double> centres;
  double heaviest;             // the largest magnitude of a weight
  bool rescales;               // whether the shift or the scale does anything
  bool lasting = outputs > 0;  // whether it serves enough calls for a device to keep a copy

  std::tuple<Lazy<cpu::AtomPack<float>>, Lazy<cpu::AtomPack<double>>> cpu_packs;
  DeviceCache on_devices;
};

/// One pass over all pairs of points and atoms. Null results are not computed. `matrix` comes
/// alone; any others can be had together.
template <class T>
struct AtomRequest {
  const T* points;
  Index point_count;
  const T* residuals = nullptr;  // (points, outputs)
  Index outputs = 0;
  bool check_finite = false;  // of what only a back end can scan cheaply

  T* matrix = nullptr;  // (points, atoms)
  T* values = nullptr;  // (points, outputs)
  // (points, outputs, dim), or with residuals (points, dim)
  T* point_gradients = nullptr;
  // These need residuals.
  double* correlations = nullptr;      // (atoms, outputs)
  double* offset_gradients = nullptr;  // (atoms, rank); null or not with the frames'
  double* frame_gradients = nullptr;   // (atoms, rank, dim)
  T* rounded_correlations = nullptr;   // in place of `correlations`, for arrays on a device

  /// Makes the matrix that of the stable kernel: each atom less its projection.
  const SmoothedGreen* smoothed = nullptr;

  /// Of each point.
  Index gradients() const { return residuals ? 1 : outputs; }

  /// Calls visit(result, its size) for every result but the matrix, null ones too.
  template <class Visit>
  void for_sums(Index atoms, Index rank, Index dim, const Visit& visit) const {
    visit(values, point_count * outputs);
    visit(point_gradients, point_count * gradients() * dim);
    visit(correlations, atoms * outputs);
    visit(rounded_correlations, atoms * outputs);
    visit(offset_gradients, atoms * rank);
    visit(frame_gradients, atoms * rank * dim);
  }
};

/// Carries out a request whose shapes have been checked, on either back end.
template <class T>
void run_atoms(const AtomSet& atoms, const AtomRequest<T>& request, Placement where);

}  // namespace kplane
