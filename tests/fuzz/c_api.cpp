// Calls the C interface with sound and unsound arguments. A call either gives a finite result, or
// a status with a reason.
#include <string>

#include "arguments.hpp"

namespace fuzz {
namespace {

using enum Array::Role;

constexpr double kMostValues = 20'000;

bool accepted(kplane_status status) {
  expect(status != KPLANE_INTERNAL_ERROR, kplane_last_error());
  expect(status == KPLANE_OK || *kplane_last_error() != '\0', "a refusal has a reason");
  tally(status == KPLANE_OK);
  return status == KPLANE_OK;
}

/// One call, with arrays of one precision.
class Call {
 public:
  explicit Call(Choices& choose)
      : choose_(choose), type_(choose.among({KPLANE_FLOAT64, KPLANE_FLOAT32})), options_(choose) {}

  kplane_array in(const Shape& shape, int type = 0) {
    return *inputs_.emplace_back(
        std::make_unique<Array>(choose_, shape, type ? type : type_, input));
  }

  kplane_array out(const Shape& shape, int type = 0) {
    return *results_.emplace_back(
        std::make_unique<Array>(choose_, shape, type ? type : type_, result));
  }

  kplane_array optional_out(const Shape& shape, int type = 0) {
    return choose_.one_in(4) ? kplane_array{} : out(shape, type);
  }

  /// The arguments come as a braced list, which is evaluated in order.
  template <class... Arguments>
  void make(kplane_status (*function)(Arguments...), const char* name, const auto& arguments) {
    const auto call = [&](auto... given) { return function(given..., options_); };
    if (!accepted(std::apply(call, arguments)) || !options_.checks_finite()) return;
    for (const auto& array : results_)
      expect(array->finite(), std::string(name) + " writes finite results");
  }

 private:
  Choices& choose_;
  int type_;
  Options options_;
  std::vector<std::unique_ptr<Array>> inputs_, results_;
};

#define MAKE(function, ...) call.make(function, #function, std::tuple{__VA_ARGS__})

template <class T, class Create>
Handle<T> created(void (*destroy)(T*), const Create& create) {
  T* handle = nullptr;
  expect(accepted(create(&handle)) == (handle != nullptr), "only success gives a handle");
  return {handle, destroy};
}

template <class T>
const T* or_null(Choices& choose, const std::vector<T>& values, int rarity) {
  return choose.one_in(rarity) ? nullptr : values.data();
}

Shape extents(Choices& choose, std::int64_t axes, std::int64_t most) {
  Shape shape(axes);
  for (auto& extent : shape) extent = choose.or_absurd(choose.between(1, most));
  return shape;
}

/// Random, evenly spread, or along the axes; and then perhaps repeated or damaged.
std::vector<double> draw_frames(Choices& choose, std::int64_t n, std::int64_t m, std::int64_t d) {
  std::vector<double> frames(n * m * d);
  const kplane_array array{frames.data(), KPLANE_FLOAT64, 3, {n, m, d}, {}};
  const auto angles = numbers(choose, n, -4, 4);
  const auto kind = choose.between(0, 4);
  if (kind == 1) {
    accepted(kplane_spread_frames(array, nullptr));
  } else if (kind == 2) {
    for (std::int64_t row = 0; row < n * m; ++row) frames[row * d + (row / m + row % m) % d] = 1;
  } else if (kind == 3 && m == d - 1 && (d == 2 || d == 3)) {
    const auto write = d == 2 ? kplane_frames_from_angles : kplane_tilt_frames;
    accepted(write(angles.data(), choose.or_absurd(n), frames.data()));
  } else {
    accepted(kplane_sample_stiefel(array, choose.between(0, 255), nullptr));
  }
  if (n > 1 && choose.one_in(8)) std::copy_n(frames.begin(), m * d, frames.end() - m * d);
  if (n > 0 && choose.one_in(16)) frames[choose.between(0, n * m * d - 1)] = choose.extreme();
  return frames;
}

void use_transform(Choices& choose, const kplane_transform* op) {
  kplane_transform_spec spec{};
  if (!accepted(kplane_transform_describe(op, &spec))) return;
  const Shape batch{choose.among({1, 1, 2, 3, 0})}, points{choose.between(0, 20)};
  const Shape volume = batch + Shape(spec.shape, spec.shape + spec.dim);
  const Shape detector(spec.detector_shape, spec.detector_shape + spec.rank);
  const Shape views = batch + Shape{spec.views} + detector;
  if (size_of(detector) * double(spec.views) > kMostValues) return;
  const int window = choose.one_in(32) ? choose.among({-1, 5}) : int(choose.between(0, 4));
  Call call(choose);
  switch (choose.between(0, 6)) {
    case 0:
      return MAKE(kplane_forward, op, call.in(volume), call.out(views));
    case 1:
      return MAKE(kplane_adjoint, op, call.in(views), call.out(volume));
    case 2:
      return MAKE(kplane_filter, op, call.in(views), call.out(views), window);
    case 3:
      return MAKE(kplane_backproject, op, call.in(views), call.out(volume));
    case 4:
      return MAKE(kplane_fbp, op, call.in(views), call.out(volume), window);
    case 5:
      return MAKE(kplane_fbp_adjoint, op, call.in(volume), call.out(views), window);
    default:
      return MAKE(kplane_backproject_at, op, call.in(views),
                  call.in(points + Shape{spec.dim}, KPLANE_FLOAT64), call.out(batch + points));
  }
}

void fuzz_transform(Choices& choose) {
  const auto d = choose.among<std::int64_t>({2, 2, 2, 3, 3, 1, 4}), m = choose.between(1, d);
  const auto views = choose.between(1, d == 2 ? 40 : 5);
  const Shape shape = extents(choose, d, d < 3 ? 20 : 9 - d), detector = extents(choose, m, 9);
  auto frames = draw_frames(choose, views, m, d);
  const bool matrices = choose.one_in(6);
  if (matrices && choose.one_in(2)) frames = numbers(choose, views * m * d, -1, 1);
  const auto spacing = numbers(choose, d, 0.5, 2), steps = numbers(choose, m, 0.5, 2);
  const auto offsets = numbers(choose, views * m, -5, 5), weights = numbers(choose, views, 0, 1);
  const kplane_transform_spec spec{choose.or_absurd(d),
                                   choose.or_absurd(m),
                                   choose.or_absurd(views),
                                   or_null(choose, shape, 64),
                                   or_null(choose, frames, 64),
                                   or_null(choose, spacing, 2),
                                   or_null(choose, detector, 2),
                                   or_null(choose, steps, 2),
                                   or_null(choose, offsets, 2),
                                   or_null(choose, weights, 2),
                                   choose.or_extreme(choose.among({0.0, 0.1, 1e-2, 1e-6})),
                                   choose.one_in(64) ? 2 : choose.one_in(3),
                                   matrices};
  const auto op = created(kplane_transform_destroy, [&](kplane_transform** handle) {
    return kplane_transform_create(&spec, Options(choose), handle);
  });
  for (int i = 0; i < 2; ++i) use_transform(choose, op.get());
}

void use_projector(Choices& choose, std::int64_t d, const kplane_network* network, std::int64_t q) {
  const auto degree = choose.or_absurd(choose.between(0, 3));
  const auto onto = created(kplane_projector_destroy, [&](kplane_projector** handle) {
    return kplane_projector_create(choose.or_absurd(d), degree, handle);
  });
  std::int64_t count = 0;
  if (!accepted(kplane_projector_monomials(onto.get(), &count))) return;
  Call call(choose);
  if (d > 3 || choose.one_in(2))
    return MAKE(kplane_project_network, onto.get(), network, call.out({count, q}, KPLANE_FLOAT64));
  const auto spacing = numbers(choose, d, 0.5, 4);
  MAKE(kplane_project_samples, onto.get(), call.in(Shape(d, choose.between(1, 12)), KPLANE_FLOAT64),
       or_null(choose, spacing, 64), call.out({count, 1}, KPLANE_FLOAT64));
}

void fuzz_atoms(Choices& choose) {
  const auto d = choose.between(1, 14), m = choose.between(1, d), n = choose.between(0, 20);
  const auto q = choose.among<std::int64_t>({1, 2, 13}), count = choose.between(0, 60);
  const auto frames = draw_frames(choose, n, m, d), offsets = numbers(choose, n * m, -2, 2);
  const auto weights = numbers(choose, n * q, -2, 2);
  const kplane_atoms_spec spec{
      choose.or_absurd(d),
      choose.or_absurd(m),
      choose.or_absurd(n),
      or_null(choose, frames, 64),
      or_null(choose, offsets, 64),
      choose.or_extreme(double(m) + choose.among({1.0, 2.0, 3.0, 0.3, 1.7, 0.001, 40.0})),
      choose.one_in(64) ? 2 : choose.one_in(4),
      choose.one_in(2)};
  const auto atoms = created(kplane_atoms_destroy, [&](kplane_atoms** handle) {
    return kplane_atoms_create(&spec, Options(choose), handle);
  });
  const auto network = created(kplane_network_destroy, [&](kplane_network** handle) {
    return kplane_network_create(atoms.get(), or_null(choose, weights, 64), choose.or_absurd(q),
                                 Options(choose), handle);
  });
  const kplane_network* f = network.get();
  const Shape points{count, d}, values{count, q};
  Call call(choose);
  switch (choose.between(0, 5)) {
    case 0:
      return MAKE(kplane_atom_matrix, atoms.get(), call.in(points), call.out({count, n}));
    case 1:
      return MAKE(kplane_correlate, atoms.get(), call.in(points), call.in(values),
                  choose.or_absurd(q), call.out({n, q}));
    case 2:
      return MAKE(kplane_network_evaluate, f, call.in(points), call.out(values));
    case 3:
      return MAKE(kplane_network_gradient, f, call.in(points), call.out({count, q, d}),
                  call.optional_out(values));
    case 4:
      return use_projector(choose, d, f, q);
    default:
      const kplane_gradients wanted{call.optional_out(values), call.optional_out(points),
                                    call.optional_out({n, q}, KPLANE_FLOAT64),
                                    call.optional_out({n, m}, KPLANE_FLOAT64),
                                    call.optional_out({n, m, d}, KPLANE_FLOAT64)};
      return MAKE(kplane_network_backward, f, call.in(points), call.in(values), &wanted);
  }
}

void fuzz_frames(Choices& choose) {
  const Shape shape{choose.between(0, 20), choose.between(0, 6), choose.between(0, 9)};
  Call call(choose);
  if (choose.one_in(2)) return MAKE(kplane_spread_frames, call.out(shape, KPLANE_FLOAT64));
  MAKE(kplane_sample_stiefel, call.out(shape, KPLANE_FLOAT64), choose.or_absurd(1));
}

}  // namespace

void run_case(Choices& choose) {
  kplane_set_num_threads(1);
  if (choose.one_in(8)) accepted(kplane_set_num_threads(choose.or_absurd(choose.between(0, 3))));
  choose.among({fuzz_transform, fuzz_transform, fuzz_atoms, fuzz_atoms, fuzz_frames})(choose);
}

}  // namespace fuzz
