#include "math/stiefel.hpp"

#include <algorithm>

#include "atoms/checks.hpp"
#include "cpu/frames.hpp"
#include "cpu/parallel.hpp"
#include "frames/validate.hpp"
#include "kplane/atoms.hpp"
#include "kplane/frames.hpp"
#include "support/workspace.hpp"

namespace kplane {
namespace {

void run_on_host(math::Tangents job) {
  const Index size = job.rank * job.dim;
  const Scratch<double> clean(job.count * size);
  cpu::parallel_blocks(job.count * size, Index{1} << 16, [&](Index begin, Index end) {
    std::copy(job.frames + begin, job.frames + end, clean.data() + begin);
  });
  clean_frames({clean.data(), std::size_t(job.count * size)}, job.rank, job.dim);
  job.frames = clean.data();
  cpu::parallel_blocks(job.count, 32768 / (size * job.rank), [&](Index begin, Index end) {
    cpu::dispatch([&](auto isa) { cpu::tangent_kernel<isa>(job, begin, end); });
  });
}

void run(bool moves, Index rank, Index dim, Input<double> frames, Input<double> directions,
         View<double> result, RunOptions options) {
  const std::string_view name = moves ? "steps" : "directions";
  frame_values(1, rank, dim);
  frames = shaped(frames, {kAnyCount, rank, dim}, "frames");
  const Index count = rows_of(frames);
  const auto work = [&](auto at, auto along, auto out) {
    const double largest = check_data<double>(along, name, options);
    require(!moves || largest < 1e12,
            "steps must be shorter than 1e12 along each axis, or rounding loses the frame; got ",
            largest);
    const math::Tangents job{count, rank, dim, at.data(), along.data(), out.data(), moves};
    options.where.arrays_on_device() ? cuda::run_tangents(job, options) : run_on_host(job);
    require(!options.check_finite || all_finite<double>(out, options.where), name,
            " are too large to give a finite result");
  };
  on_dense(options, work, frames, shaped(directions, {count, rank, dim}, name),
           shaped(result, {count, rank, dim}, "out"));
}

}  // namespace

void project_tangent(Index rank, Index dim, Input<double> frames, Input<double> directions,
                     View<double> out, RunOptions options) {
  run(false, rank, dim, frames, directions, out, options);
}

// For a tangent step D, (A + D)(A + D)ᵀ = I + D Dᵀ, so the rows stay independent.
void retract(Index rank, Index dim, Input<double> frames, Input<double> steps, View<double> out,
             RunOptions options) {
  run(true, rank, dim, frames, steps, out, options);
}

}  // namespace kplane
