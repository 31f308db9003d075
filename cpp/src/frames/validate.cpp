#include "frames/validate.hpp"

#include <algorithm>
#include <cmath>

#include "atoms/matrices.hpp"
#include "math/orthonormalize.hpp"
#include "support/errors.hpp"

namespace kplane {
namespace {

/// The largest entry of |A Aᵀ − I|.
double orthonormality_error(const double* frame, Index rank, Index dim) {
  double worst = 0;
  for (Index a = 0; a < rank; ++a) {
    const double* row = frame + a * dim;
    for (Index b = 0; b <= a; ++b) {
      const double dot = as_vector(row, dim).dot(as_vector(frame + b * dim, dim));
      worst = std::max(worst, std::abs(dot - (a == b)));
    }
  }
  return worst;
}

}  // namespace

void clean_frames(std::span<double> frames, Index rank, Index dim) {
  require_finite(frames, "frames");
  for (Index n = 0; n < std::ssize(frames) / (rank * dim); ++n) {
    double* frame = frames.data() + n * rank * dim;
    const double error = orthonormality_error(frame, rank, dim);
    require(error < kFrameTolerance, "frames must have orthonormal rows, but for frame ", n,
            " A @ A.T differs from the identity by ", error);
    if (error > 1e-14) math::orthonormalize(frame, rank, dim);
  }
}

}  // namespace kplane
