// The C interface gives what C++ gives, and answers bad arguments with a status.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>

#include "kplane/kplane.h"
#include "kplane/kplane.hpp"
#include "site.hpp"
#include "support.hpp"

namespace kplane::test {
namespace {

using Values = std::vector<double>;

kplane_array flat(const Values& values) {
  return kplane_doubles(values.data(), std::ssize(values));
}

kplane_options at_site() {
  const Placement where = site();
  const int place = where.staged          ? KPLANE_STAGED
                    : where.uses_device() ? KPLANE_DEVICE
                                          : KPLANE_HOST;
  return {0, place, where.device, where.stream, nullptr, nullptr};
}

kplane_array flat_on_site(const auto& mirror, const Values& values) {
  return kplane_doubles(mirror.data(), std::ssize(values));
}

/// in_c(input, result, options) must write what in_cpp(input, result) does.
void check_same(const Values& input, Index size, const auto& in_c, const auto& in_cpp) {
  Values got(size), wanted(size);
  const kplane_options options = at_site();
  CHECK(in_c(flat_on_site(in(input), input), flat_on_site(out(got), got), &options) == KPLANE_OK);
  in_cpp(View<const double>(input), View<double>(wanted));
  CHECK(error(got, wanted) < 1e-6);
}

void check_fails(kplane_status status, std::string_view cause,
                 kplane_status wanted = KPLANE_INVALID_ARGUMENT) {
  const std::string message = kplane_last_error();
  CAPTURE(message);
  CAPTURE(cause);
  CHECK(status == wanted);
  CHECK(message.find(cause) != std::string::npos);
}

struct Handles {
  Index shape[2] = {7, 5}, detector = 11;
  Values frames = haar_frames(4, 1, 2), offsets = normals<double>(4, 1);
  Values weights = normals<double>(8, 2), spacing{0.5, 0.7}, quadrature{0.1, 0.2, 0.3, 0.4};
  double pitch = 0.6;
  kplane_transform_spec spec{2,
                             1,
                             4,
                             shape,
                             frames.data(),
                             spacing.data(),
                             &detector,
                             &pitch,
                             offsets.data(),
                             quadrature.data(),
                             1e-8,
                             KPLANE_FOURIER,
                             0};
  kplane_atoms_spec atoms_spec{2, 1, 4, frames.data(), offsets.data(), 2.5, KPLANE_BESSEL_POTENTIAL,
                               1};
  kplane_transform* op = nullptr;
  kplane_atoms* atoms = nullptr;
  kplane_network* network = nullptr;

  Atoms own_atoms{Green(Operator::bessel_potential(2.5), 1, true), 2, frames, offsets};
  Network own{{own_atoms, weights, 2}};

  Handles() {
    REQUIRE(kplane_transform_create(&spec, nullptr, &op) == KPLANE_OK);
    REQUIRE(kplane_atoms_create(&atoms_spec, nullptr, &atoms) == KPLANE_OK);
    REQUIRE(kplane_network_create(atoms, weights.data(), 2, nullptr, &network) == KPLANE_OK);
  }
  ~Handles() {
    kplane_transform_destroy(op);
    kplane_atoms_destroy(atoms);
    kplane_network_destroy(network);
  }
};

TEST_CASE_FIXTURE(Handles, "C transforms as C++ does") {
  const Transform same({{7, 5}, 1, frames, spacing, {11}, {pitch}, offsets, quadrature, 1e-8});
  const Values f = normals<double>(35, 3), g = normals<double>(44, 4), x = normals<double>(6, 5);
  const auto plain = [&](auto* call) { return std::bind_front(call, op); };
  const auto windowed = [&](auto* call) {
    return
        [=, this](auto from, auto to, auto* how) { return call(op, from, to, KPLANE_COSINE, how); };
  };
  const Window cosine = Window::cosine;
  check_same(f, 44, plain(kplane_forward), [&](auto a, auto b) { same.forward(a, b); });
  check_same(g, 35, plain(kplane_adjoint), [&](auto a, auto b) { same.adjoint(a, b); });
  check_same(g, 35, plain(kplane_backproject), [&](auto a, auto b) { same.backproject(a, b); });
  check_same(g, 44, windowed(kplane_filter), [&](auto a, auto b) { same.filter(a, b, cosine); });
  check_same(g, 35, windowed(kplane_fbp), [&](auto a, auto b) { same.fbp(a, b, cosine); });
  check_same(f, 44, windowed(kplane_fbp_adjoint),
             [&](auto a, auto b) { same.fbp_adjoint(a, b, cosine); });
  check_same(
      g, 3,
      [&](auto a, auto b, auto* how) {
        return kplane_backproject_at(op, a, flat_on_site(in(x), x), b, how);
      },
      [&](auto a, auto b) { same.backproject(a, x, b); });

  kplane_transform_spec described;
  REQUIRE(kplane_transform_describe(op, &described) == KPLANE_OK);
  CHECK(described.views == 4);
  CHECK(Values(described.detector_offset, described.detector_offset + 4) == offsets);
}

TEST_CASE_FIXTURE(Handles, "C evaluates atoms and networks as C++ does") {
  const Values x = normals<double>(12, 3), seeds = normals<double>(12, 4);
  check_same(x, 24, std::bind_front(kplane_atom_matrix, atoms),
             [&](auto a, auto b) { atom_matrix(own_atoms, a, b); });
  check_same(x, 12, std::bind_front(kplane_network_evaluate, network),
             [&](auto a, auto b) { own.evaluate(a, b); });
  check_same(
      x, 24,
      [&](auto a, auto b, auto* how) { return kplane_network_gradient(network, a, b, {}, how); },
      [&](auto a, auto b) { own.gradient(a, b); });
  check_same(
      x, 8,
      [&](auto a, auto b, auto* how) {
        return kplane_correlate(atoms, a, flat_on_site(in(seeds), seeds), 2, b, how);
      },
      [&](auto a, auto b) { own.backward<double>(a, seeds, {.weights = b}); });
  check_same(
      x, 12,
      [&](auto a, auto b, auto* how) {
        kplane_gradients gradients{};
        gradients.points = b;
        return kplane_network_backward(network, a, flat_on_site(in(seeds), seeds), &gradients, how);
      },
      [&](auto a, auto b) { own.backward<double>(a, seeds, {.points = b}); });
}

TEST_SUITE_BEGIN("cpu");

TEST_CASE_FIXTURE(Handles, "C draws frames and projects as C++ does") {
  Values got(8), wanted(8);
  const kplane_array shaped{got.data(), KPLANE_FLOAT64, 3, {4, 1, 2}, {}};
  CHECK(kplane_sample_stiefel(shaped, seed(), nullptr) == KPLANE_OK);
  CHECK(got == frames);
  CHECK(kplane_spread_frames(shaped, nullptr) == KPLANE_OK);
  spread_frames(4, 1, 2, wanted.data());
  CHECK(got == wanted);
  got.resize(6);
  CHECK(kplane_tilt_frames(&pitch, 1, got.data()) == KPLANE_OK);
  CHECK(got == Values{1, 0, 0, 0, std::cos(pitch), std::sin(pitch)});

  kplane_projector* projector = nullptr;
  Index monomials = 0;
  REQUIRE(kplane_projector_create(2, 1, &projector) == KPLANE_OK);
  CHECK(kplane_projector_monomials(projector, &monomials) == KPLANE_OK);
  CHECK(monomials == 3);
  const PolynomialProjector same(2, 1);
  CHECK(kplane_project_network(projector, network, flat(got), nullptr) == KPLANE_OK);
  CHECK(std::ranges::equal(got, same.project(own).coefficients()));
  got.resize(3);
  CHECK(kplane_project_samples(projector, {weights.data(), KPLANE_FLOAT64, 2, {2, 4}, {}},
                               spacing.data(), flat(got), nullptr) == KPLANE_OK);
  CHECK(
      std::ranges::equal(got, same.project(GridSamples{weights, {2, 4}, spacing}).coefficients()));
  kplane_projector_destroy(projector);
}

TEST_CASE_FIXTURE(Handles, "C saves and loads networks, and names what is wrong with a file") {
  const auto path = std::filesystem::temp_directory_path() /
                    ("kplane-" + std::to_string(std::random_device()()) + ".kpn");
  kplane_network* loaded = nullptr;
  kplane_network_info info;
  CHECK(kplane_network_save(network, path.c_str()) == KPLANE_OK);
  CHECK(kplane_network_load(path.c_str(), &loaded) == KPLANE_OK);
  REQUIRE(kplane_network_describe(loaded, &info) == KPLANE_OK);
  CHECK(Values(info.weights, info.weights + info.count * info.outputs) == weights);
  kplane_network_destroy(loaded);
  std::filesystem::remove(path);
  check_fails(kplane_network_load(path.c_str(), &loaded), path.native(), KPLANE_FILE_ERROR);
  CHECK(loaded == nullptr);
  const std::string bytes = own.to_bytes();
  check_fails(kplane_network_from_bytes(bytes.data(), bytes.size() - 1, &loaded), "truncated");
}

TEST_CASE_FIXTURE(Handles, "null pointers, bad sizes and overflowing products give a status") {
  const Values f(35), g(44);
  kplane_transform* other = nullptr;
  kplane_network* none = nullptr;
  check_fails(kplane_forward(nullptr, flat(f), flat(g), nullptr), "null pointer");
  check_fails(kplane_forward(op, kplane_doubles(nullptr, 35), flat(g), nullptr), "null pointer");
  check_fails(kplane_transform_create(nullptr, nullptr, &other), "null pointer");
  check_fails(kplane_transform_create(&spec, nullptr, nullptr), "null pointer");
  check_fails(kplane_transform_describe(op, nullptr), "null pointer");
  check_fails(kplane_network_load(nullptr, &none), "null pointer");
  check_fails(kplane_network_create(atoms, nullptr, 1, nullptr, &none), "null pointer");
  check_fails(kplane_network_backward(network, flat(g), flat(g), nullptr, nullptr), "null pointer");
  check_fails(kplane_frames_from_angles(f.data(), 3, nullptr), "null pointer");

  check_fails(kplane_forward(op, flat(g), flat(g), nullptr), "shape");
  check_fails(kplane_forward(op, kplane_doubles(f.data(), -35), flat(g), nullptr), "negative");
  check_fails(kplane_forward(op, {}, flat(g), nullptr), "type");
  check_fails(kplane_forward(op, flat(f), kplane_floats(nullptr, 44), nullptr), "must be float64");
  check_fails(kplane_forward(op, {nullptr, KPLANE_FLOAT64, 11, {}, {}}, flat(g), nullptr), "axes");
  check_fails(kplane_fbp(op, flat(g), flat(f), 5, nullptr), "window");
  check_fails(kplane_set_num_threads(0), "threads");
  const kplane_executor idle{};
  const kplane_options unrunnable{0, 0, 0, nullptr, nullptr, &idle},
      absent{0, KPLANE_STAGED, 9, nullptr, nullptr, nullptr};
  check_fails(kplane_forward(op, flat(f), flat(g), &unrunnable), "executor");
  check_fails(kplane_forward(op, flat(f), flat(g), &absent), "the number of GPUs");

  const Index huge = Index{1} << 62;
  check_fails(kplane_forward(op, {nullptr, KPLANE_FLOAT64, 3, {huge, 7, 5}, {}}, flat(g), nullptr),
              "too large", KPLANE_TOO_LARGE);
  check_fails(kplane_network_create(atoms, f.data(), huge, nullptr, &none), "too large",
              KPLANE_TOO_LARGE);
  check_fails(kplane_network_from_bytes(f.data(), SIZE_MAX, &none), "negative");
  spec.views = huge;
  check_fails(kplane_transform_create(&spec, nullptr, &other), "memory", KPLANE_TOO_LARGE);
  spec.views = 4, shape[0] = shape[1] = huge;
  check_fails(kplane_transform_create(&spec, nullptr, &other), "shape", KPLANE_TOO_LARGE);
  CHECK(other == nullptr);

  std::string elsewhere = "unread";
  std::jthread([&] { elsewhere = kplane_last_error(); }).join();
  CHECK(elsewhere.empty());
}

TEST_SUITE_END();

}  // namespace
}  // namespace kplane::test
