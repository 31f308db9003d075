// Joseph's projector, generalised. A view steps along k axes of the grid and interpolates along the
// m others, which are its chosen axes. Detector sample n and voxel i are joined with the weight
//
//   scale · Π_a tent(r_a),   r_a = constant_a + Σ_b detector_ab n_b + Σ_j grid_aj i_j,
//
// where grid_aj is −1 for the chosen axis a and 0 for the other chosen ones. So with i at 0 along
// the chosen axes, r is the place at which the sample interpolates.
#pragma once

#include "math/portable.hpp"

namespace kplane::math {

/// Plain data, in the memory of whoever reads it.
struct DirectViews {
  int dim;
  int rank;
  const int* orders;     // [view][dim]: the stepped axes and then the chosen ones, each ascending
  const double* maps;    // [view][rank][rank + dim + 1]
  const double* scales;  // [view]

  constexpr int stepped() const { return dim - rank; }
  constexpr const int* order(Index view) const { return orders + view * dim; }
  constexpr double detector(Index view, int a, int b) const { return row(view, a)[b]; }
  constexpr double grid(Index view, int a, int j) const { return row(view, a)[rank + j]; }
  constexpr double constant(Index view, int a) const { return row(view, a)[rank + dim]; }

 private:
  constexpr const double* row(Index view, int a) const {
    return maps + (view * rank + a) * (rank + dim + 1);
  }
};

template <class T>
KPLANE_FORMULA T tent(T distance) {
  const T height = 1 - (distance < 0 ? -distance : distance);
  return height > 0 ? height : T{};
}

}  // namespace kplane::math
