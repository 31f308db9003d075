#include <doctest/doctest.h>

#include <cmath>

#include "kplane/native_space.hpp"
#include "site.hpp"
#include "support.hpp"

namespace {

using namespace kplane;
using namespace kplane::test;

TEST_CASE_TEMPLATE("the stable kernel is each atom less its projection", T, float, double) {
  const auto check = [](double order, Index dim, Index rank) {
    const NativeSpace space(Operator::fractional_laplacian(order), dim, rank);
    constexpr Index kAtoms = 67, kPoints = 51;
    Atoms atoms{space.green(), dim, haar_frames(kAtoms, rank, dim),
                normals<double>(kAtoms * rank, 1)};
    for (double& offset : atoms.offsets) offset *= 5;
    const auto x = normals<T>(kPoints * dim, 2);
    std::vector<T> matrix(kPoints * kAtoms);
    space.kernel<T>(atoms, in(x), out(matrix), on_site());

    const auto weights = normals<double>(kAtoms, 3);
    std::vector<double> sums(kPoints), want(kPoints);
    for (Index i = 0; i < kPoints * kAtoms; ++i)
      sums[i / kAtoms] += matrix[i] * weights[i % kAtoms];
    const Network rest = space.projector().complement(Network({atoms, weights}));
    rest.evaluate<double>(std::vector<double>(x.begin(), x.end()), want);
    CHECK(error(sums, want) < (sizeof(T) == 4 ? 1e-4 : 1e-10));
  };
  check(1.5, 3, 1);
  check(4, 3, 2);
  check(3, 2, 2);
}

TEST_CASE("a wave of low frequency projects to its Taylor polynomial") {
  const PolynomialProjector projector(1, 3);
  const Function wave{[](std::span<const double> x, std::span<double> values) {
    for (std::size_t i = 0; i < x.size(); ++i)
      values[i] = std::sin(0.4 * x[i]) + std::cos(3 * x[i]);
  }};
  const auto coefficients = [](const Polynomial& p) {
    return std::vector(p.coefficients().begin(), p.coefficients().end());
  };
  const std::vector want{0.0, 0.4, 0.0, -0.064 / 6};
  CHECK(error(coefficients(projector.project(wave)), want) < 1e-9);

  std::vector<double> samples(4 * 601);
  for (Index i = 0; i < std::ssize(samples); ++i)
    samples[i] = std::sin(0.2 * double(2 * i + 1 - std::ssize(samples)) / 4);
  CHECK(error(coefficients(projector.project({samples, {std::ssize(samples)}, {0.25}})), want) <
        1e-9);
  CHECK_THROWS_AS(projector.project(wave, {.step = 1e-9}), TooLarge);
  CHECK_THROWS_AS(projector.project({samples, {7}, {1}}), std::invalid_argument);
}

TEST_CASE("at full rank, analysis applies the operator") {
  constexpr Index kSize = 30;
  const Transform op(
      {.shape = {kSize, kSize}, .rank = 2, .frames = {1, 0, 0, 1}, .spacing = {0.5}, .tol = 1e-9});
  std::vector<double> f, want, density(kSize * kSize);
  for (Index i = 0; i < kSize * kSize; ++i) {
    const Index row = i / kSize, column = i % kSize;
    const double s = (std::pow(double(row) - 14.5, 2) + std::pow(double(column) - 14.5, 2)) / 4;
    f.push_back(std::exp(-s / 2));
    want.push_back((s * s - 8 * s + 8) * f.back());
  }
  const Analysis analysis(NativeSpace(Operator::fractional_laplacian(4), 2, 2), op);
  analysis(in(f).data(), out(density).data(), {.where = site()});
  CHECK(error(density, want) < 1e-5);
  CHECK_THROWS_AS(Analysis(NativeSpace(Operator::fractional_laplacian(4), 2, 1), op),
                  std::invalid_argument);
}

}  // namespace
