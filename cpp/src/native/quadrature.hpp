// Moments::pairings as integrals. The degree must be at least 0.
#pragma once

#include "kplane/polynomial_projector.hpp"
#include "native/moments.hpp"

namespace kplane {

std::vector<double> pair_function(Pairing pairing, const Function& f, Quadrature quadrature);

std::vector<double> pair_samples(Pairing pairing, const GridSamples& f);

}  // namespace kplane
