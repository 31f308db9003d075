// The matrix of atoms, its transpose and the stable kernel, for parameters on the host or on a
// device.
#include "kplane/atoms.hpp"

#include <algorithm>

#include "atoms/atom_set.hpp"
#include "atoms/checks.hpp"
#include "green/green.hpp"
#include "kplane/native_space.hpp"
#include "native/smoothed_green.hpp"

namespace kplane {
namespace {

Index size_of(const AtomSet& atoms, RunOptions /*options*/) { return atoms.count; }

Index size_of(const DeviceAtoms& atoms, RunOptions options) {
  require(options.where.arrays_on_device(), "atoms on a device need their points on that device");
  const Index count = count_atoms(atoms.frames, atoms.offsets, atoms.green.rank(), atoms.dim);
  check_data(atoms.offsets.data(), std::ssize(atoms.offsets), "offsets", options);
  return count;
}

template <class T>
void run_atoms(const DeviceAtoms& atoms, const AtomRequest<T>& request, Placement where) {
  cuda::run_atoms(atoms, request, where);
}

template <class T, class Source>
void write_matrix(const Source& atoms, std::span<const T> points, std::span<T> out,
                  RunOptions options, const SmoothedGreen* smoothed = nullptr) {
  const Index size = size_of(atoms, options), count = check_points(points, atoms.dim, options);
  require_size(out, count, size, "out");
  run_atoms(atoms,
            AtomRequest<T>{.points = points.data(),
                           .point_count = count,
                           .check_finite = options.check_finite,
                           .matrix = out.data(),
                           .smoothed = smoothed},
            options.where);
  if (!options.where.uses_device() || !options.check_finite) return;
  if (all_finite(out.data(), std::ssize(out), options.where)) return;
  if (smoothed) smoothed->fail_overflow(kPrecisionName<T>);
  atoms.green.data().fail_overflow(kPrecisionName<T>);
}

template <class T, class Source>
void write_correlations(const Source& atoms, std::span<const T> points,
                        std::span<const T> residuals, Index outputs, std::span<T> out,
                        RunOptions options) {
  const Index size = size_of(atoms, options), count = check_points(points, atoms.dim, options);
  require(outputs >= 1, "residuals must have a shape with at least one column, got ", outputs);
  require_size(residuals, count, outputs, "residuals");
  require_size(out, size, outputs, "out");
  check_data(residuals.data(), count * outputs, "residuals", options);
  const Green::Data& green = atoms.green.data();
  green.constant_as<T>();
  const bool on_device = options.where.arrays_on_device();
  std::vector<double> sums(on_device ? 0 : out.size());
  run_atoms(atoms,
            AtomRequest<T>{.points = points.data(),
                           .point_count = count,
                           .residuals = residuals.data(),
                           .outputs = outputs,
                           .check_finite = options.check_finite,
                           .correlations = on_device ? nullptr : sums.data(),
                           .rounded_correlations = on_device ? out.data() : nullptr},
            options.where);
  std::ranges::copy(sums, out.begin());
  green.check_result<T>(out, options);
}

}  // namespace

template <class T>
void atom_matrix(Atoms atoms, std::span<const T> points, std::span<T> out, RunOptions options) {
  write_matrix(AtomSet(std::move(atoms)), points, out, options);
}

template <class T>
void atom_matrix(const DeviceAtoms& atoms, std::span<const T> points, std::span<T> out,
                 RunOptions options) {
  write_matrix(atoms, points, out, options);
}

template <class T>
void correlate(Atoms atoms, std::span<const T> points, std::span<const T> residuals, Index outputs,
               std::span<T> out, RunOptions options) {
  write_correlations(AtomSet(std::move(atoms)), points, residuals, outputs, out, options);
}

template <class T>
void correlate(const DeviceAtoms& atoms, std::span<const T> points, std::span<const T> residuals,
               Index outputs, std::span<T> out, RunOptions options) {
  write_correlations(atoms, points, residuals, outputs, out, options);
}

template <class T>
void NativeSpace::kernel(Atoms atoms, std::span<const T> points, std::span<T> out,
                         RunOptions options) const {
  const SmoothedGreen* smoothed = smoothed_for(atoms.green, atoms.dim);
  write_matrix(AtomSet(std::move(atoms)), points, out, options, smoothed);
}

template <class T>
void NativeSpace::kernel(const DeviceAtoms& atoms, std::span<const T> points, std::span<T> out,
                         RunOptions options) const {
  write_matrix(atoms, points, out, options, smoothed_for(atoms.green, atoms.dim));
}

#define KPLANE_INSTANTIATE(Source, T)                                                            \
  template void atom_matrix(Source, std::span<const T>, std::span<T>, RunOptions);               \
  template void NativeSpace::kernel(Source, std::span<const T>, std::span<T>, RunOptions) const; \
  template void correlate(Source, std::span<const T>, std::span<const T>, Index, std::span<T>,   \
                          RunOptions)

KPLANE_INSTANTIATE(Atoms, float);
KPLANE_INSTANTIATE(Atoms, double);
KPLANE_INSTANTIATE(const DeviceAtoms&, float);
KPLANE_INSTANTIATE(const DeviceAtoms&, double);

}  // namespace kplane
