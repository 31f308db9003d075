// The CUDA back end, as the front end sees it. cuda/ implements it, or else no_cuda.cpp refuses.
// Requests have been checked, and `where` names a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "device/cache.hpp"
#include "kplane/device.hpp"
#include "math/stiefel.hpp"

namespace kplane {

struct Problem;
template <class T>
struct TransformRequest;
struct AtomSet;
struct DeviceAtoms;
template <class T>
struct AtomRequest;
class Polynomial;
class Green;

/// What a scan of bulk data finds.
template <class T>
struct Extreme {
  T magnitude;  // the largest; or that of the first value that is not finite
  Index index;  // of that value, if there is one
};

/// Between a strided array and a dense one of the same shape.
template <class T>
struct StridedCopy {
  T* array;
  Layout layout;
  T* dense;
  bool gathers;  // into the dense one
};

/// Null results are not computed.
template <class T>
struct PolynomialRequest {
  const T* points;
  Index point_count;
  const T* residuals = nullptr;
  bool adds = false;  // to the values and gradients that are there
  T* basis = nullptr;
  T* values = nullptr;
  T* gradients = nullptr;  // with residuals, one for each point: that of residuals · values

  constexpr Index gradients_per_point(Index outputs) const { return residuals ? 1 : outputs; }

  /// Calls visit(result, its size) for the values and the gradients, null ones too.
  template <class Visit>
  void for_sums(Index outputs, Index dim, const Visit& visit) const {
    visit(values, point_count * outputs);
    visit(gradients, point_count * gradients_per_point(outputs) * dim);
  }
};

namespace cuda {

/// Waits for the stream.
template <class T>
Extreme<T> scan(const View<const T>& values, Placement where);

template <class T>
void copy_strided(const StridedCopy<T>& job, Placement where);

/// Runs work(so many bytes of the stream's working memory). The work may make other calls there.
void with_memory(std::size_t bytes, Placement where, const std::function<void(std::byte*)>& work);

void sample_stiefel(Index count, Index rank, Index dim, std::uint64_t seed, double* frames,
                    Placement where);

template <class T>
void run_transform(const Problem& problem, const TransformRequest<T>& request, Placement where);

template <class T>
void run_atoms(const AtomSet& atoms, const AtomRequest<T>& request, Placement where);

/// With `check_finite` in the request, this also checks the frames.
template <class T>
void run_atoms(const DeviceAtoms& atoms, const AtomRequest<T>& request, Placement where);

/// This and the rest take arrays on the device only.
template <class T>
void run_polynomial(const Polynomial& polynomial, const PolynomialRequest<T>& request,
                    Placement where);

template <class T>
void run_green(const Green& green, bool derivative, const T* radii, Index count, T* out,
               Placement where);

/// Orthonormalises the result where the job moves the frames.
void run_tangents(math::Tangents job, RunOptions options);

}  // namespace cuda
}  // namespace kplane
