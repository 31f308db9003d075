#pragma once

#include "kplane/network.hpp"
#include "native/series.hpp"

namespace kplane {

/// The coefficients of the projection of a network's atoms, shaped (monomials, outputs).
std::vector<double> project_atoms(const Series& series, const Network& network);

}  // namespace kplane
