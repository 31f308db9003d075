#include <bit>
#include <cmath>

#include "device/backend.hpp"
#include "launch.cuh"

namespace kplane::cuda {
namespace {

using Word = unsigned long long;

template <class T>
struct ScanJob {
  const T* values;
  Layout layout;
  Index count;
  // Both start at zero and only grow: the bits of the largest magnitude as a double, and how far
  // from the end the first value lies that is not finite.
  Word* found;
};

template <class T>
__global__ void scan_kernel(KPLANE_JOB ScanJob<T> job) {
  T largest = 0;
  Index from_end = 0;
  for (Index i = thread_number(); i < job.count; i += Index(gridDim.x) * blockDim.x) {
    const T magnitude = std::abs(job.values[job.layout.offset(i)]);
    if (!std::isfinite(magnitude) && from_end == 0) from_end = job.count - i;
    if (magnitude > largest) largest = magnitude;
  }
  for (int apart = kWarp / 2; apart > 0; apart /= 2) {
    largest = std::fmax(largest, __shfl_xor_sync(~0U, largest, apart));
  }
  if (threadIdx.x % kWarp == 0) atomicMax(job.found, Word(__double_as_longlong(largest)));
  if (from_end > 0) atomicMax(job.found + 1, Word(from_end));
}

}  // namespace

template <class T>
Extreme<T> scan(const View<const T>& values, Placement where) {
  const Index count = values.size();
  if (count == 0) return {};
  Call call(where);
  // One axis costs no division.
  const Layout layout = values.layout().dense() ? Layout::row_major({count}) : values.layout();
  const ScanJob<T> job{values.data(), layout, count, call.take<Word>(2)};
  call.zero(job.found, 2);
  launch(call, scan_kernel<T>, {std::min<Index>(ceil_div(count, 8 * kThreads), 2048)}, job);
  Word found[2];
  call.download<Word>(job.found, found);
  if (found[1] == 0) return {T(std::bit_cast<double>(found[0])), 0};
  const Index index = count - Index(found[1]);
  return {std::abs(call.download(job.values + layout.offset(index))), index};
}

template Extreme<float> scan(const View<const float>&, Placement);
template Extreme<double> scan(const View<const double>&, Placement);

}  // namespace kplane::cuda
