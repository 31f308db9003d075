#pragma once

#include "atoms/atom_set.hpp"

namespace kplane::cpu {

/// Carries out a request whose shapes have been checked. Memory is linear in points and atoms.
template <class T>
void run_atoms(const AtomSet& atoms, const AtomRequest<T>& request);

/// The same for a request with `smoothed`.
template <class T>
void run_stable_kernel(const AtomSet& atoms, const AtomRequest<T>& request);

}  // namespace kplane::cpu
