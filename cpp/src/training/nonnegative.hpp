#pragma once

#include <span>

namespace kplane::training {

/// Moves x ≥ 0 to the minimum over x ≥ 0 of a convex quadratic, which is given by its Hessian and
/// by its gradient at the x passed in. A gradient above −`tolerance` does not free a variable.
///
/// The Hessian may be singular, and should have a diagonal of about 1. Its columns at the result's
/// positive entries are independent, which is what bounds the number of atoms.
void minimize_nonnegative(std::span<const double> hessian, std::span<const double> gradient,
                          double tolerance, std::span<double> x);

}  // namespace kplane::training
