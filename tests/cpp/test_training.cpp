#include <doctest/doctest.h>

#include <Eigen/Core>
#include <cmath>

#include "site.hpp"
#include "support.hpp"
#include "training/ascend.hpp"
#include "training/lbfgs.hpp"
#include "training/nonnegative.hpp"
#include "training/slide.hpp"

namespace kplane::test {
namespace {

using namespace training;

MatrixView view(const RowMatrix& matrix) { return {matrix.data(), matrix.rows(), matrix.cols()}; }

RowMatrix random_matrix(Index rows, Index columns, int seed) {
  return as_matrix(normals<double>(rows * columns, seed).data(), rows, columns);
}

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

TEST_CASE("the gradients of each cost match differences" * doctest::test_suite("cpu")) {
  const Index rows = 2100, terms = 3;
  for (const auto kind : {Loss::Kind::squared, Loss::Kind::huber, Loss::Kind::logistic}) {
    for (const Index q : {1, 4}) {
      const RowMatrix targets = RowMatrix::Constant(rows, q, 0.25),
                      shares = random_matrix(rows, 1, 1).cwiseAbs() / rows,
                      basis = random_matrix(terms, rows, 2), stiffness = RowMatrix::Ones(terms, 1),
                      start = random_matrix(terms, q, 3), heading = random_matrix(terms, q, 4);
      const Cost cost{{kind, 0.7}, view(targets), view(shares), view(basis), view(stiffness)};
      RowMatrix slopes(rows, q), gradient;
      const auto cost_at = [&](double step) {
        RowMatrix values = RowMatrix::Zero(rows, q);
        cost.add_skip(nullptr, start + step * heading, values.data());
        return cost.differentiate(values.data(), start + step * heading, slopes.data(), gradient);
      };
      const double difference = (cost_at(1e-6) - cost_at(-1e-6)) / 2e-6;
      CHECK(gradient.cwiseProduct(heading).sum() == doctest::Approx(difference).epsilon(1e-4));
    }
  }
}

TEST_CASE("a slide finds a planted atom, and the ascent its centre" * doctest::test_suite("cpu")) {
  // Of rank 1 on a line, the atom is a bump at 0.3, of height 2.
  const Index rows = 41;
  const Green green(Operator::bessel_potential(4), 1, true);
  const RowMatrix x = Eigen::VectorXd::LinSpaced(rows, -9.7, 10.3), one = RowMatrix::Ones(1, 1);
  const RowMatrix radii = (x.array() - 0.3).abs();
  const RowMatrix targets = 2 * (1 + radii.array()) * (-radii.array()).exp();
  const RowMatrix shares = RowMatrix::Constant(rows, 1, 1.0 / rows),
                  basis = RowMatrix::Ones(1, rows), zero = RowMatrix::Zero(1, 1), planes{{1, 0}},
                  offsets{{0, 1}};
  HostPasses<double> passes(entries(x));
  const Moves moves{view(offsets), false};
  const Cost cost{{Loss::Kind::squared, 0}, view(targets), view(shares), view(basis), view(zero)};
  const SlideStart start{view(planes), view(one), view(one),   view(one),
                         view(zero),   view(one), view(shares)};
  const SlideEnd end =
      slide(green, passes, cost, moves, start, 0, 60, 0).value_or(SlideEnd{planes, zero, zero});
  CHECK(end.planes(0, 1) == doctest::Approx(0.3).epsilon(1e-4));
  CHECK(end.weights(0, 0) == doctest::Approx(2).epsilon(1e-4));
  CHECK(ascend(green, passes, entries(targets), moves, offsets.reverse() - 0.8 * offsets, one, 5,
               40)(0, 1) == doctest::Approx(0.3).epsilon(0.02));
}

TEST_CASE("L-BFGS follows Rosenbrock's valley" * doctest::test_suite("cpu")) {
  Lbfgs descent(2, 8);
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
      minimize_nonnegative({hessian.data(), size * size}, {first.data(), size}, 1e-10,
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
