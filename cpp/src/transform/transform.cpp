#include "kplane/transform.hpp"

#include <cmath>
#include <limits>
#include <tuple>

#include "cpu/transform_engine.hpp"
#include "device/scan.hpp"
#include "support/errors.hpp"

namespace kplane {

struct Transform::Impl {
  Problem problem;
  cpu::TransformEngine<float> single{problem};
  cpu::TransformEngine<double> twice{problem};

  Impl(TransformSpec spec, const Operator* analysed) : problem(std::move(spec), analysed) {}

  template <class T>
  void call(TransformRequest<T> request, CallOptions options) const {
    const auto [batch, check_finite, where] = options;
    require(batch >= 0, "batch must not be negative, got ", batch);
    const Index volume = problem.stack.volume.size, views = problem.stack.views.size;
    const std::string_view name = request.reads_volume() ? "the volume" : "the views";
    request.batch = batch;
    request.in_size = request.reads_volume() ? volume : views;
    request.out_size =
        request.reads_volume() || request.operation == Operation::filter ? views : volume;
    if (request.operation == Operation::backproject_at)
      request.out_size = std::ssize(request.points) / problem.geometry.dim;
    if (batch == 0 || request.out_size == 0) return;

    const T largest = check_data(request.in, batch * request.in_size, name, {check_finite, where});
    if (where.uses_device()) {
      cuda::run_transform(problem, request, where);
    } else {
      std::get<const cpu::TransformEngine<T>&>(std::tie(single, twice)).run(request);
    }
    // Finite input can overflow only if it, or the units, are far from 1.
    if (largest > 0 && std::log(largest) + log_gain > std::log(std::numeric_limits<T>::max()) / 2) {
      require(all_finite(request.out, batch * request.out_size, where),
              "the result is not finite: the values in ", name, " (up to ", largest,
              ") are too large for their precision");
    }
  }

  /// A bound on the logarithm of the factor that the units bring to any call.
  const double log_gain = [&] {
    if (!problem.spec.orthonormal) return HUGE_VAL;
    double worst = 0;
    for (const auto* list : {&problem.spec.spacing, &problem.spec.detector_spacing}) {
      for (double step : *list) worst = std::max(worst, std::abs(std::log(step)));
    }
    double weight = 1;
    for (double given : problem.spec.weights) weight = std::max(weight, given);
    if (const auto& multiplier = problem.geometry.multiplier)
      weight = std::max(weight, cpu::max_magnitude(multiplier->data(), std::ssize(*multiplier)));
    return worst * (problem.geometry.dim + problem.geometry.rank) + std::log(weight);
  }();
};

Window window_from_name(std::string_view name) {
  if (name == "shepp-logan") return Window::shepp_logan;
  if (name == "cosine") return Window::cosine;
  if (name == "hamming") return Window::hamming;
  if (name == "hann") return Window::hann;
  fail("window must be 'shepp-logan', 'cosine', 'hamming', 'hann' or none, got '", name, "'");
}

Transform::Transform(TransformSpec spec) : Transform(std::move(spec), nullptr) {}

Transform::Transform(TransformSpec spec, const Operator* analysed)
    : impl_(std::make_shared<const Impl>(std::move(spec), analysed)) {
  // Plans are built on first use, but one that could never fit is refused now.
  if (impl_->problem.is_direct(Operation::forward)) return;
  const Geometry& layer = impl_->problem.stack.layer;
  double padded = sizeof(float), view = sizeof(float);
  for (int j = 0; j < layer.dim; ++j) padded *= 1.25 * double(layer.shape[j]) + (j ? 4 : 8);
  for (int a = 0; a < layer.rank; ++a) view *= double(layer.period(a));
  require_memory(padded, "the padded Fourier grid for this shape");
  require_memory(
      view, "one padded view for this shape, detector_shape, detector_spacing and detector_offset");
}

const TransformSpec& Transform::spec() const { return impl_->problem.spec; }

std::span<const double> Transform::weights() const { return impl_->problem.layer().weights(); }

std::span<const Transform::StackedAxis> Transform::stacked_axes() const {
  return impl_->problem.stack.pairings;
}

std::vector<Index> Transform::period() const {
  const Geometry& geometry = impl_->problem.geometry;
  std::vector<Index> lengths(geometry.rank);
  for (int a = 0; a < geometry.rank; ++a) lengths[a] = geometry.period(a);
  return lengths;
}

template <class T>
void Transform::forward(const T* volume, T* views, CallOptions options) const {
  impl_->call<T>({Operation::forward, volume, views}, options);
}

template <class T>
void Transform::adjoint(const T* views, T* volume, CallOptions options) const {
  impl_->call<T>({Operation::adjoint, views, volume}, options);
}

template <class T>
void Transform::filter(const T* views, T* filtered, Window window, CallOptions options) const {
  impl_->call<T>({Operation::filter, views, filtered, window}, options);
}

template <class T>
void Transform::backproject(const T* views, T* volume, CallOptions options) const {
  impl_->call<T>({Operation::backproject, views, volume}, options);
}

template <class T>
void Transform::backproject(const T* views, std::span<const double> points, T* values,
                            CallOptions options) const {
  const Index dim = impl_->problem.geometry.dim, size = std::ssize(points);
  require(size % dim == 0, "points must have shape (M, ", dim, "), got ", size, " values");
  check_data(points.data(), size, "points", {options.check_finite, options.where});
  impl_->call<T>({Operation::backproject_at, views, values, Window::none, points}, options);
}

template <class T>
void Transform::fbp(const T* views, T* volume, Window window, CallOptions options) const {
  impl_->call<T>({Operation::fbp, views, volume, window}, options);
}

template <class T>
void Transform::fbp_adjoint(const T* volume, T* views, Window window, CallOptions options) const {
  impl_->call<T>({Operation::fbp_adjoint, volume, views, window}, options);
}

#define KPLANE_INSTANTIATE(T)                                                                     \
  template void Transform::forward(const T*, T*, CallOptions) const;                              \
  template void Transform::adjoint(const T*, T*, CallOptions) const;                              \
  template void Transform::filter(const T*, T*, Window, CallOptions) const;                       \
  template void Transform::backproject(const T*, T*, CallOptions) const;                          \
  template void Transform::backproject(const T*, std::span<const double>, T*, CallOptions) const; \
  template void Transform::fbp(const T*, T*, Window, CallOptions) const;                          \
  template void Transform::fbp_adjoint(const T*, T*, Window, CallOptions) const

KPLANE_INSTANTIATE(float);   // NOLINT(bugprone-macro-parentheses)
KPLANE_INSTANTIATE(double);  // NOLINT(bugprone-macro-parentheses)

}  // namespace kplane
