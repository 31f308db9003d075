// Frames: m × d matrices with orthonormal rows, stored row by row, one after another.
#pragma once

#include <cstdint>
#include <span>

#include "kplane/device.hpp"

namespace kplane {

/// The number of values in `count` frames. Throws unless 1 ≤ rank ≤ dim and they fit in memory.
KPLANE_API Index frame_values(Index count, Index rank, Index dim);

/// Writes `count` Haar-distributed frames. Frame n depends on the seed and on n alone.
KPLANE_API void sample_stiefel(Index count, Index rank, Index dim, std::uint64_t seed,
                               double* frames, Placement where = {});

/// Writes `count` frames whose row spaces are evenly spread, for quadrature.
KPLANE_API void spread_frames(Index count, Index rank, Index dim, double* frames);

/// Writes a 1 × 2 frame (cos, sin) for each angle.
KPLANE_API void frames_from_angles(std::span<const double> radians, double* frames);

/// Writes a 2 × 3 frame with rows (1, 0, 0) and (0, cos, sin) for each angle.
KPLANE_API void tilt_frames(std::span<const double> radians, double* frames);

/// The first two again, for frames shaped (count, rank, dim) with any strides.
KPLANE_API void sample_stiefel(View<double> frames, std::uint64_t seed, RunOptions options = {});
KPLANE_API void spread_frames(View<double> frames);

}  // namespace kplane
