#pragma once

#include "training/moves.hpp"
#include "training/passes.hpp"

namespace kplane::training {

/// Takes each plane `steps` up |η|, the norm of its atom's correlation with the slopes, and never
/// farther than `radius` from the origin. `planes` is (n · rank, dim + 1), and `found` (n, q) holds
/// their correlations.
RowMatrix ascend(const Green& green, Passes& passes, std::span<const double> slopes,
                 const Moves& moves, RowMatrix planes, RowMatrix found, double radius, Index steps);

}  // namespace kplane::training
