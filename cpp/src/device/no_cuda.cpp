// The back end of a build without CUDA.
#include "device/backend.hpp"

namespace kplane {
namespace {

constexpr const char* kProblem =
    "kplane was built without CUDA: build it again with nvcc on the path";

[[noreturn]] void refuse() { throw DeviceError(kProblem); }

}  // namespace

CudaReport cuda_report() {
  CudaReport report;
  report.device_problem = report.cufft = kProblem;
  return report;
}

int current_device() { refuse(); }

void free_device_memory() {}

namespace cuda {

void sample_stiefel(Index, Index, Index, std::uint64_t, double*, Placement) { refuse(); }

void with_memory(std::size_t, Placement, const std::function<void(std::byte*)>&) { refuse(); }

void run_tangents(math::Tangents, RunOptions) { refuse(); }

template <class T>
Extreme<T> scan(const View<const T>&, Placement) {
  refuse();
}

template <class T>
void copy_strided(const StridedCopy<T>&, Placement) {
  refuse();
}

template <class T>
void run_transform(const Problem&, const TransformRequest<T>&, Placement) {
  refuse();
}

template <class T>
void run_atoms(const AtomSet&, const AtomRequest<T>&, Placement) {
  refuse();
}

template <class T>
void run_atoms(const DeviceAtoms&, const AtomRequest<T>&, Placement) {
  refuse();
}

template <class T>
void run_polynomial(const Polynomial&, const PolynomialRequest<T>&, Placement) {
  refuse();
}

template <class T>
void run_green(const Green&, bool, const T*, Index, T*, Placement) {
  refuse();
}

#define KPLANE_INSTANTIATE(T)                                                              \
  template Extreme<T> scan(const View<const T>&, Placement);                               \
  template void copy_strided(const StridedCopy<T>&, Placement);                            \
  template void run_transform(const Problem&, const TransformRequest<T>&, Placement);      \
  template void run_atoms(const AtomSet&, const AtomRequest<T>&, Placement);               \
  template void run_atoms(const DeviceAtoms&, const AtomRequest<T>&, Placement);           \
  template void run_polynomial(const Polynomial&, const PolynomialRequest<T>&, Placement); \
  template void run_green(const Green&, bool, const T*, Index, T*, Placement)

KPLANE_INSTANTIATE(float);   // NOLINT(bugprone-macro-parentheses)
KPLANE_INSTANTIATE(double);  // NOLINT(bugprone-macro-parentheses)

}  // namespace cuda
}  // namespace kplane
