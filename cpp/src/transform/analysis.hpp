#pragma once

#include "kplane/green.hpp"
#include "transform/geometry.hpp"

namespace kplane {

/// Gives the geometry the multiplier of K L_t, which is c |ω|^k times the operator's symbol.
Geometry for_analysis(Geometry geometry, const Operator& op);

}  // namespace kplane
