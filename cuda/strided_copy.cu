#include "device/backend.hpp"
#include "launch.cuh"

namespace kplane::cuda {
namespace {

template <class T>
__global__ void copy_kernel(KPLANE_JOB StridedCopy<T> job) {
  const Index i = thread_number();
  if (i >= job.layout.size()) return;
  T &strided = job.array[job.layout.offset(i)], &packed = job.dense[i];
  (job.gathers ? packed : strided) = job.gathers ? strided : packed;
}

}  // namespace

template <class T>
void copy_strided(const StridedCopy<T>& job, Placement where) {
  const Call call(where);
  launch(call, copy_kernel<T>, threads_for(job.layout.size()), job);
}

template void copy_strided(const StridedCopy<float>&, Placement);
template void copy_strided(const StridedCopy<double>&, Placement);

}  // namespace kplane::cuda
