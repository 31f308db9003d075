#include "kplane/frames.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/haar.hpp"
#include "cpu/parallel.hpp"
#include "device/backend.hpp"
#include "support/errors.hpp"
#include "support/memory.hpp"
#include "views/dense.hpp"

namespace kplane {
namespace {

/// Runs write(count, rank, dim, dense frames).
template <class Write>
void write_frames(const View<double>& frames, RunOptions options, const Write& write) {
  const Indices shape = own_shape(frames.layout(), "frames");
  require(shape.size() == 3, "frames must have shape (n, m, d), got ", ShapeText{shape});
  const auto work = [&](auto dense) { write(shape[0], shape[1], shape[2], dense.data()); };
  on_dense(options, work, shaped(frames, shape, "frames"));
}

}  // namespace

Index frame_values(Index count, Index rank, Index dim) {
  require(count >= 0, "the number of frames n must not be negative, got ", count);
  require(1 <= rank && rank <= dim, "the shape of a frame must have 1 <= m <= d, got m = ", rank,
          " and d = ", dim);
  require_memory(8.0 * double(std::max<Index>(count, 1)) * double(rank) * double(dim),
                 "the frames");
  return count * rank * dim;
}

void sample_stiefel(Index count, Index rank, Index dim, std::uint64_t seed, double* frames,
                    Placement where) {
  frame_values(where.arrays_on_device() ? std::min<Index>(count, 1) : count, rank, dim);
  if (where.uses_device()) return cuda::sample_stiefel(count, rank, dim, seed, frames, where);
  const Index block =
      dim < cpu::kLongRow ? round_up(8192 / (rank * dim) + 1, 32) : 8192 / (rank * dim);
  cpu::parallel_blocks(count, block, [&](Index begin, Index end) {
    cpu::dispatch([&](auto isa) { cpu::haar_kernel<isa>(begin, end, rank, dim, seed, frames); });
  });
}

void sample_stiefel(View<double> frames, std::uint64_t seed, RunOptions options) {
  write_frames(frames, options, [&](Index count, Index rank, Index dim, double* dense) {
    sample_stiefel(count, rank, dim, seed, dense, options.where);
  });
}

void spread_frames(View<double> frames) {
  write_frames(frames, {}, [](auto... arguments) { spread_frames(arguments...); });
}

void frames_from_angles(std::span<const double> radians, double* frames) {
  require_finite(radians, "radians");
  for (double angle : radians) {
    frames = std::ranges::copy(std::array{std::cos(angle), std::sin(angle)}, frames).out;
  }
}

void tilt_frames(std::span<const double> radians, double* frames) {
  require_finite(radians, "radians");
  for (double angle : radians) {
    const std::array frame{1.0, 0.0, 0.0, 0.0, std::cos(angle), std::sin(angle)};
    frames = std::ranges::copy(frame, frames).out;
  }
}

}  // namespace kplane
