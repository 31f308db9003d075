#include "kplane/transform.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "cpu/transform_engine.hpp"
#include "device/scan.hpp"
#include "support/errors.hpp"
#include "support/integers.hpp"
#include "support/workspace.hpp"
#include "views/dense.hpp"

namespace kplane {
namespace {

/// Views that need a copy go through it a few of the batch at a time: about this many values.
constexpr Index kPieceValues = Index{1} << 22;

/// The shape of a batch of arrays.
struct BatchShape {
  std::array<Index, kMaxAxes> extents;
  std::size_t axes;

  BatchShape(Indices leading, Indices rest) : extents(), axes(leading.size() + rest.size()) {
    std::ranges::copy(rest, std::ranges::copy(leading, extents.begin()).out);
  }
  operator std::span<const Index>() const { return std::span(extents).first(axes); }
};

/// Whether kernels can read its lines where they are. To them a stride of 0 has another meaning.
bool has_lines(const Layout& layout) {
  const auto strides = std::span(layout.strides).first(layout.axes);
  return strides.back() == 1 && std::ranges::count(strides, 0) == 0;
}

}  // namespace

struct Transform::Impl {
  Problem problem;
  cpu::TransformEngine<float> single{problem};
  cpu::TransformEngine<double> twice{problem};
  WorkspacePool workspaces;

  Impl(TransformSpec spec, const Operator* analysed) : problem(std::move(spec), analysed) {}

  /// The shapes of a call's input and result.
  template <class T>
  std::pair<BatchShape, BatchShape> shapes(const TransformRequest<T>& request, Index batch,
                                           Index points) const {
    const BatchShape volume({batch}, problem.spec.shape);
    const BatchShape views({batch, request.views.count}, problem.spec.detector_shape);
    if (request.operation == Operation::backproject_at) return {views, {{batch}, {points}}};
    if (request.operation == Operation::filter) return {views, views};
    return request.reads_volume() ? std::pair(volume, views) : std::pair(views, volume);
  }

  template <class T>
  void call(const TransformRequest<T>& request, const T* in, T* out, CallOptions options,
            std::span<const double> points = {}) const {
    const auto [batch, check_finite, where, workspace, executor] = options;
    require(batch >= 0, "batch must not be negative, got ", batch);
    const auto [from, to] = shapes(request, batch, std::ssize(points) / problem.geometry.dim);
    call<T>(request, {in, from}, {out, to}, {check_finite, where, workspace, executor}, points);
  }

  template <class T>
  void call(const TransformRequest<T>& request, Input<T> in, View<T> out, RunOptions options,
            Input<double> points = {}) const {
    const std::string_view name = request.reads_volume() ? "the volume" : "the views";
    require(request.views.count == problem.geometry.views ||
                (!options.where.uses_device() && request.operation != Operation::backproject_at),
            "a part of the views is taken only on the CPU, and to or from the grid");
    points = shaped(points, {kAnyCount, problem.geometry.dim}, "points");
    in = shaped(in, shapes(request, kAnyCount, 0).first, name);
    const Index batch = rows_of(in);
    out = shaped(out, shapes(request, batch, rows_of(points)).second, "the result");

    const ResourceScope scope(options.workspace, options.executor);
    const WorkspacePool::Lease lease(workspaces);
    check_data(points, "points", options);
    if (out.empty()) return;
    const T largest = check_data(in, name, options);
    const bool apart = !overlap(in, out) && !overlap(points, out);
    if (apart && runs_in_place(request, in.layout(), out.layout(), options.where)) {
      run(request, in, out, {}, options.where);
    } else {
      const bool whole = !apart || (in.layout().dense() && out.layout().dense());
      const Index step = whole ? batch : ceil_div(kPieceValues, (in.size() + out.size()) / batch);
      for (Index first = 0; first < batch; first += step) {
        const Index count = std::min(step, batch - first);
        const auto [from, to] = shapes(request, count, rows_of(points));
        const auto work = [&, from = from, to = to](auto source, auto target, auto at) {
          run<T>(request, {source.data(), from}, {target.data(), to}, at, options.where);
        };
        on_dense(options, work, some_rows(in, first, count), some_rows(out, first, count), points);
      }
    }
    // Finite input can overflow only if it, or the units, are far from 1.
    if (largest > 0 && std::log(largest) + log_gain > std::log(std::numeric_limits<T>::max()) / 2) {
      require(all_finite<T>(out, options.where), "the result is not finite: the values in ", name,
              " (up to ", largest, ") are too large for their precision");
    }
  }

  template <class T>
  bool runs_in_place(const TransformRequest<T>& request, const Layout& in, const Layout& out,
                     Placement where) const {
    const bool clears =
        !(request.reads_volume() ? problem.stack.views : problem.stack.volume).covered ||
        (where.uses_device() && problem.is_direct(request.operation));
    return request.by_layers() && !where.staged && has_lines(in) &&
           (clears ? out.dense() : has_lines(out));
  }

  template <class T>
  void run(TransformRequest<T> request, Input<T> in, View<T> out, std::span<const double> points,
           Placement where) const {
    request.in = in.data(), request.out = out.data(), request.points = points;
    request.batch = rows_of(in);
    request.in_size = in.size() / request.batch, request.out_size = out.size() / request.batch;
    if (request.by_layers()) {
      const Layering &volume = problem.stack.volume, &views = problem.stack.views;
      request.in_layers = (request.reads_volume() ? volume : views).place(in.layout());
      request.out_layers = (request.reads_volume() ? views : volume).place(out.layout());
    }
    if (where.uses_device()) return cuda::run_transform(problem, request, where);
    std::get<const cpu::TransformEngine<T>&>(std::tie(single, twice)).run(request);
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
    : impl_(std::make_shared<const Impl>(std::move(spec), analysed)),
      range_{0, impl_->problem.geometry.views} {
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

Transform Transform::some_views(Index first, Index count) const {
  require(first >= 0 && count >= 1 && count <= range_.count - first, "there are ", range_.count,
          " views, and not ", count, " from number ", first, " on");
  Transform part = *this;
  part.range_ = {range_.first + first, count};
  return part;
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

// Each call is the same for views and for pointers.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KPLANE_DEFINE_CALLS(In, Out, Points, Options)                                       \
  template <class T>                                                                        \
  void Transform::forward(In volume, Out views, Options options) const {                    \
    impl_->call<T>({Operation::forward, range_}, volume, views, options);                   \
  }                                                                                         \
  template <class T>                                                                        \
  void Transform::adjoint(In views, Out volume, Options options) const {                    \
    impl_->call<T>({Operation::adjoint, range_}, views, volume, options);                   \
  }                                                                                         \
  template <class T>                                                                        \
  void Transform::filter(In views, Out filtered, Window window, Options options) const {    \
    impl_->call<T>({Operation::filter, range_, window}, views, filtered, options);          \
  }                                                                                         \
  template <class T>                                                                        \
  void Transform::backproject(In views, Out volume, Options options) const {                \
    impl_->call<T>({Operation::backproject, range_}, views, volume, options);               \
  }                                                                                         \
  template <class T>                                                                        \
  void Transform::backproject(In views, Points points, Out values, Options options) const { \
    impl_->call<T>({Operation::backproject_at, range_}, views, values, options, points);    \
  }                                                                                         \
  template <class T>                                                                        \
  void Transform::fbp(In views, Out volume, Window window, Options options) const {         \
    impl_->call<T>({Operation::fbp, range_, window}, views, volume, options);               \
  }                                                                                         \
  template <class T>                                                                        \
  void Transform::fbp_adjoint(In volume, Out views, Window window, Options options) const { \
    impl_->call<T>({Operation::fbp_adjoint, range_, window}, volume, views, options);       \
  }

#define KPLANE_INSTANTIATE(In, Out, Points, Options)                    \
  template void Transform::forward(In, Out, Options) const;             \
  template void Transform::adjoint(In, Out, Options) const;             \
  template void Transform::filter(In, Out, Window, Options) const;      \
  template void Transform::backproject(In, Out, Options) const;         \
  template void Transform::backproject(In, Points, Out, Options) const; \
  template void Transform::fbp(In, Out, Window, Options) const;         \
  template void Transform::fbp_adjoint(In, Out, Window, Options) const

KPLANE_DEFINE_CALLS(Input<T>, View<T>, Input<double>, RunOptions)
KPLANE_DEFINE_CALLS(const T*, T*, std::span<const double>, CallOptions)
KPLANE_INSTANTIATE(Input<float>, View<float>, Input<double>, RunOptions);
KPLANE_INSTANTIATE(Input<double>, View<double>, Input<double>, RunOptions);
KPLANE_INSTANTIATE(const float*, float*, std::span<const double>, CallOptions);
KPLANE_INSTANTIATE(const double*, double*, std::span<const double>, CallOptions);
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace kplane
