// A thread takes one atom and a few points. A warp shares its points, so reading them is cheap, and
// it writes neighbouring entries of a row.
#include "stable_kernel.hpp"

#include "formula.cuh"
#include "limits.hpp"
#include "native/smoothed_green.hpp"
#include "profile.hpp"

namespace kplane::cuda {
namespace {

constexpr int kPoints = 8;  // of a thread

struct UploadedTable {
  Tables tables;
  const double* pieces;

  UploadedTable(const Call& call, math::RadialTable table)
      : pieces(tables.add(call, std::span(table.pieces, Index{table.count} * table.functions *
                                                            math::RadialTable::kTerms))) {}
};

/// The data is in T, and the arithmetic in Real.
template <class Real, class T>
struct StableJob {
  math::StableKernel<Real> kernel;
  math::Profile<Real> profile;
  Real constant;
  math::AtomView atoms;
  Real* records;  // [field][atom]
  Real* frames;   // [row][dim][atom]; null for radial atoms
  Real* packed;   // [point / kPoints][dim][kPoints]
  Index point_count = 0;
  const T* points = nullptr;
  T* matrix = nullptr;
};

template <class Real, class T>
__global__ void record_kernel(KPLANE_JOB StableJob<Real, T> job) {
  const Index n = thread_number(), count = job.atoms.count, size = job.atoms.rank * job.atoms.dim;
  if (n >= count) return;
  job.kernel.write_record(job.atoms, n, job.records + n, count);
  for (Index k = 0; job.frames && k < size; ++k)
    job.frames[k * count + n] = Real(job.atoms.frames[n * size + k]);
}

template <class Real, class T>
__global__ void point_kernel(KPLANE_JOB StableJob<Real, T> job) {
  const Index at = thread_number(), dim = job.atoms.dim;
  if (at >= round_up(job.point_count, kPoints) * dim) return;
  const Index i = smaller(at / (dim * kPoints) * kPoints + at % kPoints, job.point_count - 1);
  job.packed[at] = job.points[i * dim + at / kPoints % dim];
}

template <class Body>
KPLANE_DEVICE void for_points(const Body& body) {
#pragma unroll
  for (int r = 0; r < kPoints; ++r) body(r);
}

template <class Real, class T>
__global__ void __launch_bounds__(kThreads) pair_kernel(KPLANE_JOB StableJob<Real, T> job) {
  const Index count = job.atoms.count, dim = job.atoms.dim, rank = job.atoms.rank;
  const Index n = thread_number() % count, first = thread_number() / count * kPoints;
  if (first >= job.point_count) return;
  const auto field = [&](int k) { return job.records[k * count + n]; };
  const auto* points = reinterpret_cast<const Quad<Real>*>(job.packed + first * dim);

  Real values[kPoints] = {}, products[kPoints] = {}, squares[kPoints] = {};
#pragma unroll 1
  for (Index row = 0; row < rank; ++row) {
    Quad<Real> y[2] = {};
    if (job.frames) {
      const Real* entry = job.frames + row * dim * count + n;
#pragma unroll 4
      for (Index j = 0; j < dim; ++j, entry += count)
        y[0] = points[2 * j] * *entry + y[0], y[1] = points[2 * j + 1] * *entry + y[1];
    } else {
      y[0] = points[2 * row], y[1] = points[2 * row + 1];
    }
    const Real t = field(job.kernel.first_anchor() + int(row));
    for_points([&](int r) {
      const Real own = y[r / 4].at[r % 4], apart = own - t;
      values[r] = rank == 1 ? std::abs(apart) : values[r] + apart * apart;
      products[r] += own * t;
      squares[r] += own * own;
    });
  }
  with_formula(job.profile, [&](const auto& formula) {
    for_points([&](int r) {
      const Real size = values[r];
      values[r] = formula(rank == 1 ? size : std::sqrt(size), rank == 1 ? size * size : size).value;
    });
  });
  for_points(
      [&](int r) { values[r] = job.kernel.value(values[r], products[r], squares[r], field); });
  for_points([&](int r) {
    if (first + r < job.point_count)
      job.matrix[(first + r) * count + n] = T(job.constant * values[r]);
  });
}

template <class Real, class T>
void run(Call& call, const math::AtomView& atoms, const AtomRequest<T>& request) {
  const SmoothedGreen& smoothed = *request.smoothed;
  math::StableKernel<Real> kernel = smoothed.kernel<Real>();
  math::RadialTable& table = kernel.smoothed.table;
  table.pieces = smoothed.on_devices.get<UploadedTable>(call.device(), 0, call, table).pieces;
  const Index count = atoms.count, dim = atoms.dim;
  const Index slab = round_up(
      std::min(request.point_count, ceil_div(limits.slab_bytes, dim * Index{sizeof(Real)})),
      kPoints);
  StableJob<Real, T> job{kernel,
                         profile_on<Real>(call, smoothed.green()),
                         Real(smoothed.green().data().constant),
                         atoms,
                         call.take<Real>(count * (kernel.first_anchor() + atoms.rank)),
                         atoms.radial() ? nullptr : call.take<Real>(count * atoms.rank * dim),
                         call.take<Real>(slab * dim)};
  launch(call, record_kernel<Real, T>, spread_threads_for(count), job);
  for (Index first = 0; first < request.point_count; first += slab) {
    job.point_count = std::min(slab, request.point_count - first);
    job.points = request.points + first * dim;
    job.matrix = request.matrix + first * count;
    const Index groups = ceil_div(job.point_count, kPoints);
    launch(call, point_kernel<Real, T>, threads_for(groups * kPoints * dim), job);
    launch(call, pair_kernel<Real, T>, threads_for(groups * count), job);
  }
}

}  // namespace

template <class T>
void run_stable_kernel(Call& call, const math::AtomView& atoms, const AtomRequest<T>& request) {
  if (atoms.count == 0 || request.point_count == 0) return;
  request.smoothed->green().data().template constant_as<T>();
  request.smoothed->suits_float() ? run<T>(call, atoms, request)
                                  : run<double>(call, atoms, request);
}

template void run_stable_kernel(Call&, const math::AtomView&, const AtomRequest<float>&);
template void run_stable_kernel(Call&, const math::AtomView&, const AtomRequest<double>&);

}  // namespace kplane::cuda
