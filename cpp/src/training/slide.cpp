#include "training/slide.hpp"

#include "training/lbfgs.hpp"

namespace kplane::training {
namespace {

constexpr Index kHistory = 16;

/// Eigen has no product of a triangle and one column of a matrix that is as fast as with a vector.
template <class Triangle>
RowMatrix times(const Triangle& triangle, const RowMatrix& matrix) {
  if (matrix.size() == 0) return matrix;
  if (matrix.cols() > 1) return triangle * matrix;
  return Eigen::VectorXd(triangle * as_vector(matrix.data(), matrix.size()));
}

}  // namespace

std::optional<SlideEnd> slide(const Green& green, Passes& passes, const Cost& cost,
                              const Moves& moves, const SlideStart& start, double lam,
                              Index evaluations, double least_gain) {
  const Index n = start.roots.rows(), q = start.roots.cols(), terms = start.free.rows();
  const Index rows = start.planes.rows(), dim = start.planes.cols() - 1;
  // A step holds the planes' part, the roots' and the skip connection's.
  const Index of_roots = rows * moves.width(), of_skip = of_roots + n * q;
  const auto reach = start.reach.col(0).asDiagonal();
  const auto skip_step = [&](const RowMatrix& gradient) -> RowMatrix {
    return start.skip_root.transpose() * (start.skip_root * gradient);
  };

  Lbfgs descent(of_skip + terms * q, kHistory);
  std::vector<double> values(cost.targets.size()), slopes(values.size()), lowest{HUGE_VAL};
  std::vector<double> sums(n * q + start.planes.size()), gradient(descent.trial().size());
  RowMatrix by_planes(rows, dim + 1), by_skip;
  std::optional<SlideEnd> best;
  while (std::ssize(lowest) <= evaluations) {
    const double* step = descent.trial().data();
    const RowMatrix planes =
        start.planes + moves.apply(reach * as_matrix(step, rows, moves.width()));
    const RowMatrix roots =
        start.roots + times(start.root_steps.transpose().triangularView<Eigen::Upper>(),
                            as_matrix(step + of_roots, n, q));
    const Eigen::VectorXd norms = roots.rowwise().norm();
    const RowMatrix weights = norms.asDiagonal() * roots;
    const FreeAtoms atoms(green, dim, entries(planes), entries(weights), q);
    passes.evaluate(atoms, values);
    const RowMatrix coefficients =
        start.free + start.skip_root.transpose() * as_matrix(step + of_skip, terms, q) -
        skip_step(cost.project(start.rows.data(), values.data()));
    cost.add_skip(nullptr, coefficients, values.data());
    const double value = cost.differentiate(values.data(), coefficients, slopes.data(), by_skip) +
                         lam * roots.squaredNorm();

    if (value < lowest.back()) {
      best = {planes, weights, coefficients};
      atoms.write_planes(best->planes.data());
    }
    lowest.push_back(std::min(lowest.back(), value));
    const bool stalled = lowest.size() > 20 && lowest.end()[-11] - lowest.back() < least_gain;
    if (stalled || std::ssize(lowest) > evaluations) break;

    cost.add_skip(start.rows.data(), -skip_step(by_skip), slopes.data());
    passes.differentiate(atoms, slopes, sums);
    atoms.pull_back(sums, by_planes.data());
    const auto by_weights = as_matrix(sums.data(), n, q);
    const Eigen::VectorXd along =
        by_weights.cwiseProduct(roots).rowwise().sum().array() / (norms.array() + 1e-300) + 2 * lam;
    as_matrix(gradient.data(), rows, moves.width()) = reach * moves.transpose(by_planes);
    as_matrix(gradient.data() + of_roots, n, q) =
        times(start.root_steps.triangularView<Eigen::Lower>(),
              norms.asDiagonal() * by_weights + along.asDiagonal() * roots);
    as_matrix(gradient.data() + of_skip, terms, q) = start.skip_root * by_skip;
    if (!descent.advance(value, gradient)) break;
  }
  return best;
}

}  // namespace kplane::training
