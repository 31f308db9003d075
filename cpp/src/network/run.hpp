#pragma once

#include "atoms/atom_set.hpp"
#include "kplane/polynomial.hpp"

namespace kplane {

/// Carries out a request for atoms, and adds the part of a polynomial, if there is one. Shapes have
/// been checked.
template <class T>
void run_network(const AtomSet& atoms, const Polynomial* polynomial, const AtomRequest<T>& request,
                 Placement where);

}  // namespace kplane
