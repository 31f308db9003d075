// A thread follows one detector sample through the slices, and transposed it adds into them
// atomically. At rank 1 a voxel meets few samples of a view, so there the transpose gathers.
#include "direct.hpp"

#include "launch.cuh"
#include "math/slice.hpp"
#include "samples.hpp"

namespace kplane::cuda {
namespace {

/// Few samples would leave the card idle, so the slices are shared out until there are this many
/// blocks.
constexpr Index kWantedBlocks = 4096;

template <class T>
struct DirectJob {
  math::DirectViews maps;
  PerAxis<Index> shape, detector_shape;
  Index view_count, view_size, volume_size;
  Index threads;
  Samples<T> volumes, views;
};

/// For ranks up to kRank.
template <class T, int kRank, bool kForward>
class Ray {
 public:
  KPLANE_DEVICE explicit Ray(const DirectJob<T>& job)
      : job_(job),
        rank_(kRank <= 2 ? kRank : job.maps.rank),
        view_(thread_number() / job.view_size % job.view_count),
        order_(job.maps.order(view_)) {
    const Index item = thread_number() / job.view_size;
    volume_ = job.volumes.item(item / job.view_count);
    sample_ = job.views.item(item);
    for_axes([&](int a) {
      const int axis = order_[job.maps.stepped() + a];
      origin_[a] = job.maps.constant(view_, a);
      extents_[a] = job.shape[axis], strides_[a] = job.volumes.strides[axis];
    });
    Index rest = thread_number() % job.view_size;
    for (int b = rank_ - 1; b >= 0; rest /= job.detector_shape[b--]) {
      const Index n = rest % job.detector_shape[b];
      sample_ += n * job.views.strides[b];
      for_axes([&](int a) { origin_[a] += job.maps.detector(view_, a, b) * double(n); });
    }
  }

  /// The last stepped axis is the inner loop, and blocks share out the rows of the others.
  KPLANE_DEVICE void run() const {
    const int outer = job_.maps.stepped() - 1;
    const T scale = T(job_.maps.scales[view_]);
    Index rows = 1;
    for (int j = 0; j < outer; ++j) rows *= job_.shape[order_[j]];
    T total = 0;
    for (Index row = blockIdx.y; row < rows; row += gridDim.y)
      total += run_row(row, outer, kForward ? 0 : scale * *sample_);
    if (kForward) atomicAdd(sample_, scale * total);
  }

 private:
  template <class Body>
  KPLANE_DEVICE void for_axes(const Body& body) const {
#pragma unroll
    for (int a = 0; a < kRank; ++a) {
      if (a < rank_) body(a);
    }
  }

  KPLANE_DEVICE T run_row(Index row, int outer, T value) const {
    double start[kRank], step[kRank];
    T* slice = volume_;
    for_axes([&](int a) {
      start[a] = origin_[a], step[a] = outer < 0 ? 0 : job_.maps.grid(view_, a, order_[outer]);
    });
    for (int j = outer - 1; j >= 0; row /= job_.shape[order_[j--]]) {
      const Index i = row % job_.shape[order_[j]];
      slice += i * job_.volumes.strides[order_[j]];
      for_axes([&](int a) { start[a] += job_.maps.grid(view_, a, order_[j]) * double(i); });
    }
    math::Run run{0, outer < 0 ? 1 : double(job_.shape[order_[outer]])};
    for_axes([&](int a) {
      math::clip(run, start[a], math::inverse_step(step[a]), -1, double(extents_[a]));
    });
    if (run.begin >= run.end) return 0;
    const Index stride = outer < 0 ? 0 : job_.volumes.strides[order_[outer]],
                end = Index(std::ceil(run.end));
    T sum = 0;
    for (auto i = Index(std::ceil(run.begin)); i < end; ++i) {
      Index cells[kRank];
      T fractions[kRank];
      for_axes([&](int a) {
        const double place = start[a] + step[a] * double(i), cell = std::floor(place);
        cells[a] = Index(cell), fractions[a] = T(place - cell);
      });
      sum += visit_corners(slice + i * stride, cells, fractions, value);
    }
    return sum;
  }

  KPLANE_DEVICE T visit_corners(T* slice, const Index* cells, const T* fractions, T value) const {
    T sum = 0;
    for (unsigned corner = 0; corner < 1U << unsigned(rank_); ++corner) {
      T weight = 1;
      Index offset = 0;
      for_axes([&](int a) {
        const bool upper = corner >> unsigned(a) & 1U;
        const Index i = cells[a] + upper;
        weight *= i < 0 || i >= extents_[a] ? 0 : upper ? fractions[a] : 1 - fractions[a];
        offset += i * strides_[a];
      });
      if (weight == 0) continue;
      if constexpr (kForward) {
        sum += weight * slice[offset];
      } else {
        atomicAdd(slice + offset, weight * value);
      }
    }
    return sum;
  }

  const DirectJob<T>& job_;
  int rank_;
  Index view_;
  const int* order_;
  T *volume_, *sample_;
  double origin_[kRank];
  Index extents_[kRank], strides_[kRank];
};

template <class T, int kRank, bool kForward>
__global__ void __launch_bounds__(kThreads) ray_kernel(KPLANE_JOB DirectJob<T> job) {
  if (thread_number() < job.threads) Ray<T, kRank, kForward>(job).run();
}

/// A thread takes one voxel, and blocks share out the views.
template <class T>
__global__ void __launch_bounds__(kThreads) voxel_kernel(KPLANE_JOB DirectJob<T> job) {
  if (thread_number() >= job.threads) return;
  const Index member = thread_number() / job.volume_size;
  T* voxel = job.volumes.item(member);
  double index[kMaxDim] = {};
  Index rest = thread_number() % job.volume_size;
#pragma unroll
  for (int j = kMaxDim - 1; j >= 0; --j) {
    if (j >= job.maps.dim) continue;
    index[j] = double(rest % job.shape[j]);
    voxel += rest % job.shape[j] * job.volumes.strides[j];
    rest /= job.shape[j];
  }
  const T* views = job.views.item(member * job.view_count);
  T total = 0;
  for (Index view = blockIdx.y; view < job.view_count; view += gridDim.y) {
    double start = job.maps.constant(view, 0);
#pragma unroll
    for (int j = 0; j < kMaxDim; ++j) {
      if (j < job.maps.dim) start += job.maps.grid(view, 0, j) * index[j];
    }
    const double step = job.maps.detector(view, 0, 0);
    math::Run run{0, double(job.view_size)};
    math::clip(run, start, 1 / step, -1, 1);
    if (run.begin >= run.end) continue;
    const T* samples = views + view * job.views.items.steps[1];
    T sum = 0;
    for (auto n = Index(std::ceil(run.begin)); double(n) < run.end; ++n)
      sum += samples[n * job.views.strides[0]] * math::tent(T(start + step * double(n)));
    total += T(job.maps.scales[view]) * sum;
  }
  atomicAdd(voxel, total);
}

}  // namespace

template <class T>
DirectProjector<T>::DirectProjector(const Call& call, const Stack& stack) : stack_(stack) {
  const DirectPlan plan(stack.layer);
  plan.require_range<T>();
  maps_ = {plan.dim, plan.rank, tables_.add(call, plan.orders), tables_.add(call, plan.maps),
           tables_.add(call, plan.scales)};
}

template <class T>
void DirectProjector<T>::run(const Call& call, const TransformRequest<T>& request) const {
  const Geometry& layer = stack_.layer;
  const bool forward = request.direction() == Direction::forward,
             gathers = !forward && layer.rank == 1;
  const Piece all{0, request.batch * stack_.layers(), 0, layer.views};
  const DirectJob<T> job{
      maps_,
      layer.shape,
      layer.detector_shape,
      layer.views,
      layer.view_size(),
      layer.volume_size(),
      gathers ? all.members * layer.volume_size() : all.items() * layer.view_size(),
      Samples<T>::volumes(stack_, request, all),
      Samples<T>::views(stack_, request, all)};
  call.zero(request.out, request.batch * request.out_size);
  Grid grid = threads_for(job.threads);
  if (grid.x == 0) return;
  const Index parts = gathers               ? ceil_div(layer.views, 16)
                      : maps_.stepped() > 1 ? layer.shape[0]
                                            : 1;
  grid.y = std::min(parts, ceil_div(kWantedBlocks, grid.x));
  auto* kernel = forward ? ray_kernel<T, kMaxDim, true> : ray_kernel<T, kMaxDim, false>;
  if (layer.rank == 2) kernel = forward ? ray_kernel<T, 2, true> : ray_kernel<T, 2, false>;
  if (layer.rank == 1) kernel = forward ? ray_kernel<T, 1, true> : voxel_kernel<T>;
  launch(call, kernel, grid, job);
}

template class DirectProjector<float>;
template class DirectProjector<double>;

}  // namespace kplane::cuda
