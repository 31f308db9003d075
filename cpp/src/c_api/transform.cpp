// Frames and the transform.
#include "kplane/transform.hpp"

#include "c_api/boundary.hpp"
#include "kplane/frames.hpp"

using namespace kplane;
using namespace kplane::c_api;

struct kplane_transform {
  Transform value;
};

namespace {

static_assert(KPLANE_SHEPP_LOGAN == int(Window::shepp_logan) &&
              KPLANE_COSINE == int(Window::cosine) && KPLANE_HAMMING == int(Window::hamming) &&
              KPLANE_HANN == int(Window::hann) && KPLANE_DIRECT == int(Method::direct));

Window to_window(int window) {
  require(window >= KPLANE_NO_WINDOW && window <= KPLANE_HANN,
          "window must be from KPLANE_NO_WINDOW to KPLANE_HANN, got ", window);
  return Window(window);
}

TransformSpec to_spec(const kplane_transform_spec& from) {
  const Index dim = from.dim, rank = from.rank, views = from.views;
  require(dim >= 1 && dim <= kMaxDim, "dim must be from 1 to ", kMaxDim, ", got ", dim);
  frame_values(views, rank, dim);
  require(from.method == KPLANE_FOURIER || from.method == KPLANE_DIRECT,
          "method must be KPLANE_FOURIER or KPLANE_DIRECT, got ", from.method);
  TransformSpec spec{.shape = copy_of(from.shape, {dim}, "shape"),
                     .rank = rank,
                     .frames = copy_of(from.frames, {views, rank, dim}, "frames"),
                     .method = Method(from.method),
                     .orthonormal = from.any_matrices == 0};
  const auto take = [](auto& target, const auto* values, Indices shape) {
    if (values) target = copy_of(values, shape, "the specification");
  };
  take(spec.spacing, from.spacing, {dim});
  take(spec.detector_shape, from.detector_shape, {rank});
  take(spec.detector_spacing, from.detector_spacing, {rank});
  take(spec.detector_offset, from.detector_offset, {views, rank});
  take(spec.weights, from.weights, {views});
  if (from.tol != 0) spec.tol = from.tol;
  return spec;
}

/// Runs call(the transform, its input, its result, options).
template <class Call>
kplane_status map(const kplane_transform* transform, const kplane_array& in,
                  const kplane_array& out, const kplane_options* options, const Call& call) {
  return run_typed(transform, in, options, [&]<class T>(const Transform& op, T, RunOptions how) {
    const auto input = view_of<const T>(in, "the input");
    call(op, input, view_of<T>(out, "the result"), how);
  });
}

kplane_status from_angles(void (*write)(std::span<const double>, double*), Index size,
                          const double* radians, Index count, double* frames) {
  return guarded([&] {
    write(span_of(radians, {count}, "radians"), span_of(frames, {count, size}, "frames").data());
  });
}

}  // namespace

kplane_status kplane_sample_stiefel(kplane_array frames, uint64_t seed,
                                    const kplane_options* options) {
  return run(options,
             [&](RunOptions how) { sample_stiefel(view_of<double>(frames, "frames"), seed, how); });
}

kplane_status kplane_spread_frames(kplane_array frames, const kplane_options* options) {
  return run(options, [&](RunOptions how) {
    require_host(how);
    spread_frames(view_of<double>(frames, "frames"));
  });
}

kplane_status kplane_frames_from_angles(const double* radians, int64_t count, double* frames) {
  return from_angles(frames_from_angles, 2, radians, count, frames);
}

kplane_status kplane_tilt_frames(const double* radians, int64_t count, double* frames) {
  return from_angles(tilt_frames, 6, radians, count, frames);
}

kplane_status kplane_transform_create(const kplane_transform_spec* spec,
                                      const kplane_options* options, kplane_transform** transform) {
  return create(transform, options, [&] { return Transform(to_spec(given(spec, "spec"))); });
}

void kplane_transform_destroy(kplane_transform* transform) { delete transform; }

kplane_status kplane_transform_describe(const kplane_transform* transform,
                                        kplane_transform_spec* spec) {
  return guarded([&] {
    const TransformSpec& own = given(transform, "the handle").value.spec();
    const Index dim = std::ssize(own.shape);
    given(spec, "spec") = {dim,
                           own.rank,
                           std::ssize(own.frames) / (own.rank * dim),
                           own.shape.data(),
                           own.frames.data(),
                           own.spacing.data(),
                           own.detector_shape.data(),
                           own.detector_spacing.data(),
                           own.detector_offset.data(),
                           own.weights.empty() ? nullptr : own.weights.data(),
                           own.tol,
                           int(own.method),
                           !own.orthonormal};
  });
}

kplane_status kplane_forward(const kplane_transform* transform, kplane_array volume,
                             kplane_array views, const kplane_options* options) {
  return map(transform, volume, views, options,
             [](auto& op, auto in, auto out, auto how) { op.forward(in, out, how); });
}

kplane_status kplane_adjoint(const kplane_transform* transform, kplane_array views,
                             kplane_array volume, const kplane_options* options) {
  return map(transform, views, volume, options,
             [](auto& op, auto in, auto out, auto how) { op.adjoint(in, out, how); });
}

kplane_status kplane_filter(const kplane_transform* transform, kplane_array views,
                            kplane_array filtered, int window, const kplane_options* options) {
  return map(transform, views, filtered, options, [&](auto& op, auto in, auto out, auto how) {
    op.filter(in, out, to_window(window), how);
  });
}

kplane_status kplane_backproject(const kplane_transform* transform, kplane_array views,
                                 kplane_array volume, const kplane_options* options) {
  return map(transform, views, volume, options,
             [](auto& op, auto in, auto out, auto how) { op.backproject(in, out, how); });
}

kplane_status kplane_backproject_at(const kplane_transform* transform, kplane_array views,
                                    kplane_array points, kplane_array values,
                                    const kplane_options* options) {
  return map(transform, views, values, options, [&](auto& op, auto in, auto out, auto how) {
    op.backproject(in, view_of<const double>(points, "points"), out, how);
  });
}

kplane_status kplane_fbp(const kplane_transform* transform, kplane_array views, kplane_array volume,
                         int window, const kplane_options* options) {
  return map(transform, views, volume, options, [&](auto& op, auto in, auto out, auto how) {
    op.fbp(in, out, to_window(window), how);
  });
}

kplane_status kplane_fbp_adjoint(const kplane_transform* transform, kplane_array volume,
                                 kplane_array views, int window, const kplane_options* options) {
  return map(transform, volume, views, options, [&](auto& op, auto in, auto out, auto how) {
    op.fbp_adjoint(in, out, to_window(window), how);
  });
}
