// A team of lanes orthonormalises each frame. Column j belongs to lane j mod the team's size.
#include "frames.hpp"

#include "device/backend.hpp"
#include "frames/validate.hpp"
#include "launch.cuh"
#include "limits.hpp"
#include "math/orthonormalize.hpp"
#include "math/random.hpp"
#include "staging.hpp"

namespace kplane::cuda {
namespace {

struct FrameJob {
  Index count;
  Index rank;
  Index dim;
  double* frames;

  const double* given = nullptr;  // if null, the frames are drawn
  std::uint64_t seed = 0;
  Index first = 0;         // the number in the random stream of the first frame
  int* changed = nullptr;  // set if an entry moves by more than `slack`
  double slack = 0;

  int team = 1;
  Index length = 0;           // of a lane's part of a row
  Index pitch = 0;            // from one lane's matrix to the next: odd, to spread over the banks
  double* scratch = nullptr;  // where shared memory is too small

  /// Where an entry of the block's nth frame is held.
  KPLANE_DEVICE Index slot(Index n, Index entry) const {
    const Index row = entry / dim, column = entry % dim;
    return (n * team + column % team) * pitch + row * length + column / team;
  }
};

KPLANE_DEVICE void fill(const FrameJob& job, Index frame, Index n, Index entry, double* matrices) {
  const Index size = job.rank * job.dim;
  double values[4] = {};
  if (!job.given) {
    const math::RandomBlock block = math::philox(job.seed, job.first + frame, entry / 4);
    for (int i = 0; i < 4; ++i) values[i] = math::open_uniform(block.words[i]);
    math::uniform_to_normal(values[0], values[1]);
    math::uniform_to_normal(values[2], values[3]);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (entry + i >= size) break;
    matrices[job.slot(n, entry + i)] = job.given ? job.given[frame * size + entry + i] : values[i];
  }
}

__global__ void frame_kernel(KPLANE_JOB FrameJob job) {
  double* matrices = job.scratch ? job.scratch + Index(blockIdx.x) * blockDim.x * job.pitch
                                 : shared_memory<double>();
  double* own = matrices + threadIdx.x * job.pitch;
  const Index size = job.rank * job.dim, quads = ceil_div(size, 4), teams = blockDim.x / job.team;
  for (Index first = blockIdx.x * teams; first < job.count; first += gridDim.x * teams) {
    const Index count = std::min(teams, job.count - first);
    for (Index i = 0; i < job.pitch; ++i) own[i] = 0;
    __syncthreads();
    for (Index i = threadIdx.x; i < count * quads; i += blockDim.x) {
      fill(job, first + i / quads, i / quads, i % quads * 4, matrices);
    }
    __syncthreads();
    // A team with no frame takes part in the shuffles, and its NaNs are never read.
    math::orthonormalize(own, job.rank, job.length, TeamSum{job.team});
    __syncthreads();
    for (Index i = threadIdx.x; i < count * size; i += blockDim.x) {
      const double value = job.frames[first * size + i] = matrices[job.slot(i / size, i % size)];
      if (job.changed && !(std::abs(value - job.given[first * size + i]) <= job.slack)) {
        atomicMax(job.changed, 1);
      }
    }
    __syncthreads();
  }
}

__global__ void tangent_kernel(KPLANE_JOB math::Tangents job) {
  if (thread_number() < job.count) job.write(thread_number());
}

void run(Call& call, FrameJob job) {
  constexpr Index kEntriesPerLane = 16;
  while (job.team < std::min<Index>(kWarp, job.dim) &&
         job.rank * ceil_div(job.dim, job.team) > kEntriesPerLane) {
    job.team *= 2;
  }
  job.length = ceil_div(job.dim, job.team);
  job.pitch = job.rank * job.length | 1;
  const Index warp_bytes = kWarp * job.pitch * Index{sizeof(double)};
  Grid grid{0, 1, kWarp * int(std::clamp<Index>(kSharedBytes / 2 / warp_bytes, 1, 4))};
  grid.x = std::min<Index>(ceil_div(job.count * job.team, grid.threads), 1 << 16);
  if (warp_bytes <= kSharedBytes) {
    grid.shared_bytes = warp_bytes * grid.threads / kWarp;
  } else {
    grid.x = std::min(grid.x, ceil_div(limits.group_bytes, warp_bytes));
    job.scratch = call.take<double>(grid.x * grid.threads * job.pitch);
  }
  launch(call, frame_kernel, grid, job);
}

}  // namespace

void sample_stiefel(Index count, Index rank, Index dim, std::uint64_t seed, double* frames,
                    Placement where) {
  Index first = 0;
  const auto operands = [&] { return std::vector{Operand::rows(frames, rank * dim)}; };
  run_rows(where, count, operands, [&](Call& call, Index rows) {
    run(call,
        {.count = rows, .rank = rank, .dim = dim, .frames = frames, .seed = seed, .first = first});
    first += rows;
  });
}

const double* cleaned_frames(Call& call, const double* frames, Index count, Index rank, Index dim,
                             bool validate) {
  double* cleaned = call.take<double>(count * rank * dim);
  int* flag = call.take<int>(1);  // in any case, so that both kinds of call use the same buffers
  int* changed = validate ? flag : nullptr;
  call.zero(changed, 1);
  // Frames that move by less than this are certainly within the tolerance. The host judges others.
  const double slack = kFrameTolerance / (3 * std::sqrt(double(dim)));
  run(call, {.count = count,
             .rank = rank,
             .dim = dim,
             .frames = cleaned,
             .given = frames,
             .changed = changed,
             .slack = slack});
  if (validate && call.download(changed)) {
    std::vector<double> copy(count * rank * dim);
    call.download<double>(frames, copy);
    clean_frames(copy, rank, dim);
  }
  return cleaned;
}

void run_tangents(math::Tangents job, RunOptions options) {
  Call call(options.where);
  job.frames = cleaned_frames(call, job.frames, job.count, job.rank, job.dim, options.check_finite);
  launch(call, tangent_kernel, spread_threads_for(job.count), job);
  if (job.moves)
    run(call, {.count = job.count,
               .rank = job.rank,
               .dim = job.dim,
               .frames = job.out,
               .given = job.out});
}

}  // namespace kplane::cuda
