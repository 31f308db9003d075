// A block holds a tile of the spectrum in shared memory, and a thread takes a point at a time. In
// the plane, a point's weights serve several members of the batch.
#include "slices.hpp"

#include "spectrum.cuh"
#include "stencil.cuh"

namespace kplane::cuda {
namespace {

constexpr int members_for(int dim) { return dim <= 2 ? 4 : 1; }

template <class T>
struct SliceJob {
  Windows<T> windows;
  SliceGeometry geometry;
  Lattice grid;
  TileShape shape;
  const double* phases;
  Multiplier<T> multiplier;
  ViewScale scale;
  const PointRun* runs;
  const TileTask* tasks;
  Piece piece;
  Complex<T>* grids;
  Complex<T>* views;
};

/// The cells of the block's members, in shared memory.
template <class T, int kMembers>
class SharedCells {
 public:
  KPLANE_DEVICE SharedCells(const SliceJob<T>& job, const TileTask& task, Complex<T>* grids)
      : job_(job), task_(task), grids_(grids), cells_(shared_memory<Complex<T>>()) {}

  KPLANE_DEVICE const TileShape& layout() const { return job_.shape; }

  /// The host has put the point in this tile, perhaps with other rounding.
  KPLANE_DEVICE void place(Stencil<T>& stencil, int axis, double shifted) const {
    const double local = shifted - task_.corner[axis];
    stencil.place(axis, local, local < 0 ? 0 : smaller(int(local), job_.shape.side - 1));
  }

  KPLANE_DEVICE Complex<T> get(int member, int row, int index) const {
    return *cell(member, row + index);
  }
  KPLANE_DEVICE void add(int member, int row, int index, Complex<T> value) const {
    add_atomically(cell(member, row + index), value);
  }

  KPLANE_DEVICE void load() const {
    for_cells([&](Complex<T>& own, const Complex<T>* grid, Lattice::Row row, int index) {
      own = read(job_.grid, grid, row, index);
    });
    __syncthreads();
  }

  KPLANE_DEVICE void clear() const {
    for (int i = int(threadIdx.x); i < kMembers * job_.shape.cells; i += kThreads) cells_[i] = {};
    __syncthreads();
  }

  KPLANE_DEVICE void flush() const {
    __syncthreads();
    for_cells([&](Complex<T> own, Complex<T>* grid, Lattice::Row row, int index) {
      if (own.re != 0 || own.im != 0) deposit(job_.grid, grid, row, index, own);
    });
  }

 private:
  KPLANE_DEVICE Complex<T>* cell(int member, int i) const {
    return cells_ + member * job_.shape.cells + i;
  }

  template <class Visit>
  KPLANE_DEVICE void for_cells(const Visit& visit) const {
    const TileShape& shape = job_.shape;
    for (int i = int(threadIdx.x); i < shape.cells; i += kThreads) {
      Lattice::Row row;
      int rest = i;
      for (int j = shape.dims - 1; j > 0; rest %= shape.strides[j--])
        job_.grid.step(row, j, task_.corner[j] + rest / shape.strides[j]);
#pragma unroll
      for (int member = 0; member < kMembers; ++member) {
        visit(*cell(member, i), grids_ + member * job_.grid.size, row, task_.corner[0] + rest);
      }
    }
  }

  const SliceJob<T>& job_;
  const TileTask& task_;
  Complex<T>* grids_;
  Complex<T>* cells_;
};

/// The same for one member, where a single footprint would nearly fill the shared memory.
template <class T>
class GlobalCells {
 public:
  KPLANE_DEVICE GlobalCells(const SliceJob<T>& job, const TileTask& /*task*/, Complex<T>* grid)
      : lattice_(job.grid), grid_(grid) {}

  KPLANE_DEVICE const Lattice& layout() const { return lattice_; }
  KPLANE_DEVICE void place(Stencil<T>& stencil, int axis, double shifted) const {
    stencil.place(axis, shifted, int(std::floor(shifted)));
  }
  KPLANE_DEVICE Complex<T> get(int /*member*/, Lattice::Row row, int index) const {
    return read(lattice_, grid_, row, index);
  }
  KPLANE_DEVICE void add(int /*member*/, Lattice::Row row, int index, Complex<T> value) const {
    deposit(lattice_, grid_, row, index, value);
  }
  KPLANE_DEVICE void load() const {}
  KPLANE_DEVICE void clear() const {}
  KPLANE_DEVICE void flush() const {}

 private:
  const Lattice& lattice_;
  Complex<T>* grid_;
};

/// What takes a point of a slice to its term of the view's series.
template <class T>
KPLANE_DEVICE Complex<T> modulation(const SliceJob<T>& job, Index view, const SlicePoint& point) {
  const int rank = job.geometry.view.dims;
  double turns = 0, weight = point.weight * job.scale.common;
#pragma unroll
  for (int a = 0; a < kMaxDim; ++a) {
    if (a < rank) turns += point.k[a] * job.phases[(view + 1) * rank - 1 - a];
  }
  if (const T* gain = job.multiplier.at_origin) {
#pragma unroll
    for (int a = 0; a < kMaxDim; ++a) gain += std::abs(point.k[a]) * job.multiplier.strides[a];
    weight *= *gain;
  }
  turns *= 1 / (2 * math::kPi);
  const T half_turns = T(2 * (turns - std::rint(turns)));
  Complex<T> phase;
  if constexpr (sizeof(T) == 4) {
    sincospif(half_turns, &phase.im, &phase.re);
  } else {
    sincospi(half_turns, &phase.im, &phase.re);
  }
  return phase * T(weight * (job.scale.weights ? job.scale.weights[view] : 1));
}

template <class T, int kMembers, bool kForward, class Cells>
KPLANE_DEVICE void exchange(const SliceJob<T>& job, const Cells& cells, PointRun run, int lane) {
  const Lattice& view = job.geometry.view;
  const SlicePoint point = job.geometry.point(run.view, run.line, run.first + lane);
  Stencil<T> stencil;
#pragma unroll
  for (int j = 0; j < kMaxDim; ++j) {
    if (j < job.grid.dims)
      cells.place(stencil, j, point.cells[j] + math::tap_shift(job.windows.width(j)));
  }
  const Complex<T> factor = modulation(job, run.view, point);
  const Lattice::Row line = point.row_in(view);
  const Index member_size = job.piece.views * view.size;
  Complex<T>* slice = job.views + Index(blockIdx.y) * kMembers * member_size +
                      (run.view - job.piece.first_view) * view.size;

  Complex<T> values[kMembers] = {};
#pragma unroll
  for (int i = 0; i < kMembers && !kForward; ++i)
    values[i] = read(view, slice + i * member_size, line, point.k[0]) * conjugate(factor);
  stencil.for_taps(job.windows, cells.layout(), [&](auto row, int index, T weight) {
#pragma unroll
    for (int i = 0; i < kMembers; ++i) {
      if constexpr (kForward) {
        const Complex<T> cell = cells.get(i, row, index);
        values[i].re += weight * cell.re;
        values[i].im += weight * cell.im;
      } else {
        cells.add(i, row, index, values[i] * weight);
      }
    }
  });
#pragma unroll
  for (int i = 0; i < kMembers && kForward; ++i)
    deposit(view, slice + i * member_size, line, point.k[0], values[i] * factor);
}

template <class T, int kMembers, bool kForward, class Cells>
__global__ void __launch_bounds__(kThreads) slice_kernel(KPLANE_JOB SliceJob<T> job) {
  const TileTask& task = job.tasks[blockIdx.x];
  const Cells cells(job, task, job.grids + Index(blockIdx.y) * kMembers * job.grid.size);
  kForward ? cells.load() : cells.clear();
  const int length = job.shape.run_length, lane = int(threadIdx.x) % length;
  for (Index i = threadIdx.x / length; i < task.runs; i += kThreads / length) {
    const PointRun run = job.runs[task.first_run + i];
    if (lane < run.count) exchange<T, kMembers, kForward>(job, cells, run, lane);
  }
  if (!kForward) cells.flush();
}

/// Runs as many whole groups of kMembers as there are, and leaves the job with the rest.
template <class T, int kMembers, class Cells = SharedCells<T, kMembers>>
void run_members(const Call& call, Direction direction, Index tasks, SliceJob<T>& job) {
  const Index groups = job.piece.members / kMembers, done = groups * kMembers;
  launch(call,
         direction == Direction::forward ? slice_kernel<T, kMembers, true, Cells>
                                         : slice_kernel<T, kMembers, false, Cells>,
         {tasks, groups, kThreads, sizeof(Complex<T>) * kMembers * job.shape.cells}, job);
  job.piece.members -= done;
  job.grids += done * job.grid.size;
  job.views += done * job.piece.views * job.geometry.view.size;
}

}  // namespace

template <class T>
Slices<T>::Slices(const Call& call, const SlicePlan<T>& plan, Index chunk)
    : windows_(call, tables_, plan.gridding),
      geometry_(plan),
      grid_(plan.grid, Lattice::Kind::spectrum),
      shape_(plan.dim, windows_.inner.width, windows_.outer.width,
             kSharedBytes / Index{sizeof(Complex<T>)} / members_for(plan.dim)),
      phases_(tables_.add(call, plan.phases)),
      chunk_(chunk) {
  for (Index first = 0; first < plan.views; first += chunk) {
    const SortedPoints sorted =
        sort_points(geometry_, shape_, first, std::min(first + chunk, plan.views));
    chunks_.push_back({tables_.add(call, sorted.runs), tables_.add(call, sorted.tasks),
                       std::ssize(sorted.tasks)});
  }
  geometry_.steps = tables_.add(call, plan.steps);
  if (plan.multiplier.empty()) return;
  multiplier_.at_origin = tables_.add(call, plan.multiplier) - plan.view.axes[plan.rank - 1].first;
  std::reverse_copy(&plan.multiplier_strides[0], &plan.multiplier_strides[plan.rank],
                    multiplier_.strides);
}

template <class T>
void Slices<T>::run(const Call& call, Direction direction, Complex<T>* grids, Complex<T>* views,
                    const Piece& piece, ViewScale scale) const {
  const auto [runs, tasks, count] = chunks_[piece.first_view / chunk_];
  SliceJob<T> job{windows_, geometry_, grid_, shape_, phases_, multiplier_,
                  scale,    runs,      tasks, piece,  grids,   views};
  if (shape_.side == 0) return run_members<T, 1, GlobalCells<T>>(call, direction, count, job);
  if (members_for(grid_.dims) > 1) run_members<T, members_for(2)>(call, direction, count, job);
  run_members<T, 1>(call, direction, count, job);
}

template class Slices<float>;
template class Slices<double>;

}  // namespace kplane::cuda
