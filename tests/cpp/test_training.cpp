#include <doctest/doctest.h>

#include <Eigen/Core>
#include <cmath>

#include "site.hpp"
#include "support.hpp"
#include "training/free_atoms.hpp"
#include "training/lbfgs.hpp"
#include "training/nonnegative.hpp"

namespace kplane::test {
namespace {

using training::FreeAtoms;

TEST_CASE("the gradient by planes that are not orthonormal matches differences") {
  const Index count = 3, dim = 4, points = 37, outputs = 2;
  for (const Index rank : {1, 2, 4}) {
    const Green green(Operator::fractional_laplacian(double(rank) + 3), rank, true);
    const auto planes = normals<double>(count * rank * (dim + 1), 1),
               heading = normals<double>(std::ssize(planes), 2),
               weights = normals<double>(count * outputs, 3), x = normals<double>(points * dim, 4),
               residuals = normals<double>(points * outputs, 5);
    const auto sum_at = [&](double step) {
      std::vector<double> moved = planes, values(residuals.size());
      for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += step * heading[i];
      FreeAtoms(green, dim, moved, weights, outputs).evaluate<double>(in(x), out(values), site());
      return dot(values, residuals);
    };
    const FreeAtoms atoms(green, dim, planes, weights, outputs);
    std::vector<double> sums(weights.size() + planes.size()), gradient(planes.size());
    atoms.differentiate<double>(in(x), in(residuals), out(sums), site());
    atoms.pull_back(sums, gradient.data());
    CHECK(dot(gradient, heading) ==
          doctest::Approx((sum_at(1e-6) - sum_at(-1e-6)) / 2e-6).epsilon(1e-5));
  }
}

TEST_CASE("L-BFGS follows Rosenbrock's valley" * doctest::test_suite("cpu")) {
  training::Lbfgs descent(2, 8);
  double lowest = 1;
  for (int evaluation = 0; evaluation < 100; ++evaluation) {
    const double x = descent.trial()[0] - 1.2, y = descent.trial()[1] + 1, wall = y - x * x;
    const double value = (1 - x) * (1 - x) + 100 * wall * wall;
    const double gradient[] = {2 * (x - 1) - 400 * x * wall, 200 * wall};
    lowest = std::min(lowest, value);
    if (!descent.advance(value, gradient)) break;
  }
  CHECK(lowest < 1e-12);
}

TEST_CASE("a non-negative minimum meets its conditions on independent columns" *
          doctest::test_suite("cpu")) {
  using Eigen::MatrixXd, Eigen::VectorXd;
  const Index size = 30;
  for (const Index rows : {5, 29, 80}) {
    const auto entries = normals<double>(rows * size, 1), targets = normals<double>(rows, 2);
    const MatrixXd a = Eigen::Map<const MatrixXd>(entries.data(), rows, size) / std::sqrt(rows);
    const MatrixXd hessian = a.transpose().lazyProduct(a);
    const auto gradient_at = [&](const VectorXd& x) -> VectorXd {
      const VectorXd residuals =
          a.lazyProduct(x) - Eigen::Map<const VectorXd>(targets.data(), rows);
      return a.transpose().lazyProduct(residuals).array() + 0.01;
    };
    for (const double start : {0.0, 1.0}) {
      VectorXd x = VectorXd::Constant(size, start);
      const VectorXd first = gradient_at(x);
      training::minimize_nonnegative({hessian.data(), size * size}, {first.data(), size}, 1e-10,
                                     {x.data(), size});
      CHECK(x.minCoeff() >= 0);
      CHECK(gradient_at(x).minCoeff() > -1e-8);
      CHECK(gradient_at(x).cwiseProduct(x).norm() < 1e-7);
      CHECK((x.array() > 0).count() <= rows);
    }
  }
}

}  // namespace
}  // namespace kplane::test
