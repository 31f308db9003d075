#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "cpu/circulant.hpp"
#include "kplane/transform.hpp"
#include "site.hpp"
#include "support.hpp"

namespace kplane::test {
namespace {

Index size_of(const std::vector<Index>& shape) {
  Index size = 1;
  for (Index extent : shape) size *= extent;
  return size;
}

TEST_CASE_TEMPLATE("the direct method has its transpose, and keeps the mass", T, float, double) {
  const auto check = [](const std::vector<Index>& shape, Index rank, double step) {
    constexpr Index kViews = 5;
    const Transform op({.shape = shape,
                        .rank = rank,
                        .frames = haar_frames(kViews, rank, std::ssize(shape)),
                        .detector_spacing = {step},
                        .detector_offset = {0.3},
                        .method = Method::direct});
    const Index samples = kViews * size_of(op.spec().detector_shape);
    auto f = normals<T>(2 * size_of(shape), 1);
    const auto g = normals<T>(2 * samples, 2);
    for (T& value : f) value += 3;
    std::vector<T> views(g.size()), volume(f.size());
    op.forward(in(f).data(), out(views).data(), {.batch = 2, .where = site()});
    op.adjoint(in(g).data(), out(volume).data(), {.batch = 2, .where = site()});
    CHECK(transpose_gap(f, views, g, volume) < (sizeof(T) == 4 ? 1e-5 : 1e-13));
    const double mass = dot(views, std::vector<T>(views.size(), 1)) * std::pow(step, rank) / kViews;
    if (step <= 1)
      CHECK(mass == doctest::Approx(dot(f, std::vector<T>(f.size(), 1))).epsilon(0.08));
  };
  for (double step : {0.05, 0.4, 1.0, 3.0, 20.0}) check({37, 70}, 1, step);
  check({40}, 1, 1);
  check({5, 1, 9}, 1, 0.7);
  check({30, 41}, 2, 1);
  check({9, 12, 7}, 2, 0.6);
  check({9, 12, 7}, 2, 4);
  check({6, 5, 7, 6}, 3, 1);
}

TEST_CASE("a half field has a filter with a transpose") {
  std::vector<double> frames;
  for (int p = 0; p < 12; ++p)
    frames.insert(frames.end(),
                  {std::cos(p * std::numbers::pi / 6), std::sin(p * std::numbers::pi / 6)});
  const Transform op(
      {.shape = {30, 30}, .frames = frames, .detector_shape = {20}, .detector_offset = {6}});
  const auto g = normals<double>(240, 1), f = normals<double>(900, 2);
  std::vector<double> volume(f.size()), views(g.size());
  op.fbp(in(g).data(), out(volume).data(), Window::none, {.where = site()});
  op.fbp_adjoint(in(f).data(), out(views).data(), Window::none, {.where = site()});
  CHECK(transpose_gap(g, volume, f, views) < 1e-12);
  // The edge near the axis has no weight.
  CHECK(views[0] == 0);
  CHECK(views[19] != 0);
}

TEST_CASE("a circulant with a cosine for its response averages neighbours") {
  const std::vector<Index> shape{5, 7}, period{6, 8};
  std::vector<double> response, want, got(35);
  for (int k = 0; k < 4 * 8; ++k) response.push_back(std::cos(std::numbers::pi * (k % 8) / 4));
  const auto f = normals<double>(35, 1);
  for (int i = 0; i < 35; ++i)
    want.push_back(((i % 7 > 0 ? f[i - 1] : 0) + (i % 7 < 6 ? f[i + 1] : 0)) / 2);
  cpu::Circulant<double>(shape, period, response).apply(f, got);
  CHECK(error(got, want) < 1e-14);
}

}  // namespace
}  // namespace kplane::test
