#include "training/cost.hpp"

#include <numeric>
#include <vector>

#include "cpu/parallel.hpp"

namespace kplane::training {
namespace {

constexpr Index kRows = 2048;

/// Adds up part(first row, row count) in a fixed order.
template <class Sum, class Part>
Sum sum_blocks(Index rows, const Part& part) {
  std::vector<Sum> parts(ceil_div(rows, kRows));
  cpu::parallel_blocks(rows, kRows, [&](Index begin, Index end) {
    parts[begin / kRows] = part(begin, end - begin);
  });
  for (std::size_t i = 1; i < parts.size(); ++i) parts[0] += parts[i];
  return parts[0];
}

}  // namespace

double Cost::differentiate(const double* values, const RowMatrix& coefficients, double* slopes,
                           RowMatrix& by_coefficients) const {
  const Index q = targets.cols();
  const auto total = sum_blocks<double>(targets.rows(), [&](Index first, Index count) {
    double losses[kRows];
    const auto own = as_vector(shares.data() + first, count);
    loss(count, q, values + first * q, targets.data() + first * q, losses, slopes + first * q);
    for (Index k = 0; k < q; ++k)
      as_matrix(slopes + first * q, count, q).col(k).array() *= own.array();
    return own.dot(as_vector(losses, count));
  });
  const RowMatrix restoring = stiffness.col(0).asDiagonal() * coefficients;
  by_coefficients = project(nullptr, slopes) + restoring;
  return total + restoring.cwiseProduct(coefficients).sum() / 2;
}

// Each output is taken apart, as a contiguous column.
RowMatrix Cost::project(const double* weights, const double* values) const {
  const Index q = targets.cols();
  return sum_blocks<RowMatrix>(targets.rows(), [&](Index first, Index count) {
    Eigen::MatrixXd columns = as_matrix(values + first * q, count, q);
    if (weights) columns.array().colwise() *= as_vector(weights + first, count).array();
    return RowMatrix(basis.middleCols(first, count) * columns);
  });
}

void Cost::add_skip(const double* weights, const RowMatrix& coefficients, double* values) const {
  const Index q = targets.cols();
  cpu::parallel_blocks(targets.rows(), kRows, [&](Index first, Index end) {
    Eigen::MatrixXd columns = basis.middleCols(first, end - first).transpose() * coefficients;
    if (weights) columns.array().colwise() *= as_vector(weights + first, end - first).array();
    for (Index k = 0; k < q; ++k)
      as_matrix(values + first * q, end - first, q).col(k) += columns.col(k);
  });
}

}  // namespace kplane::training
