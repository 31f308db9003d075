// The stable kernel of points against panels of atoms. Frames and records are interleaved as in
// atoms/layout.hpp, with a panel for a group.
#pragma once

#include "cpu/isa.hpp"
#include "math/stable_kernel.hpp"

namespace kplane::cpu {

template <class T>
struct StablePass {
  math::StableKernel<T> kernel;
  const math::Profile<T>* profile;
  T constant;
  Index dim, rank;
  const T* frames;  // null for radial atoms
  const T* records;
};

/// Some points against the atoms from `first_atom`, which starts a panel, up to `end_atom`.
template <class T>
struct StableBlock {
  const T* points;
  Index point_count;
  Index first_atom, end_atom;
  T* out;  // at the first point and the first atom
  Index pitch;
};

/// Returns false if an entry is not finite.
template <Isa isa, class T>
bool stable_kernel(const StablePass<T>& pass, const StableBlock<T>& block);

template <Isa isa>
Index panel_bytes();

}  // namespace kplane::cpu
