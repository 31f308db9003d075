// The matrix of atoms, its transpose and the stable kernel, for parameters on the host or on a
// device.
#include "kplane/atoms.hpp"

#include <algorithm>

#include "atoms/atom_set.hpp"
#include "atoms/checks.hpp"
#include "green/green.hpp"
#include "kplane/native_space.hpp"
#include "native/smoothed_green.hpp"
#include "support/workspace.hpp"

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
void write_matrix(const Source& atoms, Input<T> points, View<T> result, RunOptions options,
                  const SmoothedGreen* smoothed = nullptr) {
  points = as_points(points, atoms.dim);
  const Index size = size_of(atoms, options), count = rows_of(points);
  const auto work = [&](std::span<const T> x, std::span<T> out) {
    check_data<T>(x, "X", options);
    run_atoms(atoms,
              AtomRequest<T>{.points = x.data(),
                             .point_count = count,
                             .check_finite = options.check_finite,
                             .matrix = out.data(),
                             .smoothed = smoothed},
              options.where);
    if (!options.where.uses_device() || !options.check_finite) return;
    if (all_finite<T>(out, options.where)) return;
    if (smoothed) smoothed->fail_overflow(kPrecisionName<T>);
    atoms.green.data().fail_overflow(kPrecisionName<T>);
  };
  on_dense(options, work, points, shaped(result, {count, size}, "out"));
}

template <class T, class Source>
void write_correlations(const Source& atoms, Input<T> points, Input<T> residuals, Index outputs,
                        View<T> result, RunOptions options) {
  points = as_points(points, atoms.dim);
  const Index size = size_of(atoms, options), count = rows_of(points);
  require(outputs >= 1, "residuals must have a shape with at least one column, got ", outputs);
  const auto work = [&](std::span<const T> x, std::span<const T> seeds, std::span<T> out) {
    check_data<T>(x, "X", options);
    check_data<T>(seeds, "residuals", options);
    const Green::Data& green = atoms.green.data();
    green.constant_as<T>();
    const bool on_device = options.where.arrays_on_device();
    const Scratch<double> sums(on_device ? 0 : std::ssize(out));
    run_atoms(atoms,
              AtomRequest<T>{.points = x.data(),
                             .point_count = count,
                             .residuals = seeds.data(),
                             .outputs = outputs,
                             .check_finite = options.check_finite,
                             .correlations = sums.data(),
                             .rounded_correlations = on_device ? out.data() : nullptr},
              options.where);
    if (!on_device) std::copy_n(sums.data(), out.size(), out.begin());
    green.check_result<T>(out, options);
  };
  on_dense(options, work, points, shaped(residuals, {count, outputs}, "residuals"),
           shaped(result, {size, outputs}, "out"));
}

}  // namespace

AtomPlan::AtomPlan(Atoms atoms) {
  auto set = std::make_shared<AtomSet>(std::move(atoms));
  set->lasting = true;
  atoms_ = std::move(set);
}

const Atoms& AtomPlan::atoms() const { return *atoms_; }

template <class T>
void AtomPlan::matrix(Input<T> points, View<T> out, RunOptions options) const {
  write_matrix(*atoms_, points, out, options);
}

template <class T>
void AtomPlan::correlate(Input<T> points, Input<T> residuals, Index outputs, View<T> out,
                         RunOptions options) const {
  write_correlations(*atoms_, points, residuals, outputs, out, options);
}

template <class T>
void atom_matrix(Atoms atoms, Input<T> points, View<T> out, RunOptions options) {
  write_matrix(AtomSet(std::move(atoms)), points, out, options);
}

template <class T>
void atom_matrix(const DeviceAtoms& atoms, Input<T> points, View<T> out, RunOptions options) {
  write_matrix(atoms, points, out, options);
}

template <class T>
void correlate(Atoms atoms, Input<T> points, Input<T> residuals, Index outputs, View<T> out,
               RunOptions options) {
  write_correlations(AtomSet(std::move(atoms)), points, residuals, outputs, out, options);
}

template <class T>
void correlate(const DeviceAtoms& atoms, Input<T> points, Input<T> residuals, Index outputs,
               View<T> out, RunOptions options) {
  write_correlations(atoms, points, residuals, outputs, out, options);
}

template <class T>
void NativeSpace::kernel(Atoms atoms, Input<T> points, View<T> out, RunOptions options) const {
  const SmoothedGreen* smoothed = smoothed_for(atoms.green, atoms.dim);
  write_matrix(AtomSet(std::move(atoms)), points, out, options, smoothed);
}

template <class T>
void NativeSpace::kernel(const AtomPlan& atoms, Input<T> points, View<T> out,
                         RunOptions options) const {
  const AtomSet& set = *atoms.atoms_;
  write_matrix(set, points, out, options, smoothed_for(set.green, set.dim));
}

template <class T>
void NativeSpace::kernel(const DeviceAtoms& atoms, Input<T> points, View<T> out,
                         RunOptions options) const {
  write_matrix(atoms, points, out, options, smoothed_for(atoms.green, atoms.dim));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KPLANE_INSTANTIATE(T)                                                                  \
  template void atom_matrix(Atoms, Input<T>, View<T>, RunOptions);                             \
  template void atom_matrix(const DeviceAtoms&, Input<T>, View<T>, RunOptions);                \
  template void AtomPlan::matrix(Input<T>, View<T>, RunOptions) const;                         \
  template void correlate(Atoms, Input<T>, Input<T>, Index, View<T>, RunOptions);              \
  template void correlate(const DeviceAtoms&, Input<T>, Input<T>, Index, View<T>, RunOptions); \
  template void AtomPlan::correlate(Input<T>, Input<T>, Index, View<T>, RunOptions) const;     \
  template void NativeSpace::kernel(Atoms, Input<T>, View<T>, RunOptions) const;               \
  template void NativeSpace::kernel(const AtomPlan&, Input<T>, View<T>, RunOptions) const;     \
  template void NativeSpace::kernel(const DeviceAtoms&, Input<T>, View<T>, RunOptions) const
// NOLINTEND(bugprone-macro-parentheses)

KPLANE_INSTANTIATE(float);
KPLANE_INSTANTIATE(double);

}  // namespace kplane
