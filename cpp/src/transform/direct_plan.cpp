#include "transform/direct_plan.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <bit>

#include "cpu/parallel.hpp"
#include "support/errors.hpp"
#include "transform/small_matrix.hpp"

namespace kplane {
namespace {

SmallMatrix columns(const SmallMatrix& matrix, unsigned chosen) {
  SmallMatrix square(matrix.rows(), matrix.rows());
  for (unsigned j = 0, a = 0; j < matrix.cols(); ++j) {
    if (chosen >> j & 1U) square.col(a++) = matrix.col(j);
  }
  return square;
}

/// A bit for each axis.
unsigned choose_axes(const SmallMatrix& matrix) {
  unsigned best = 0;
  double largest = -1;
  const SmallMatrix rows = matrix.rowwise().normalized();  // so that determinants cannot underflow
  for (unsigned chosen = 1; chosen < 1U << unsigned(matrix.cols()); ++chosen) {
    if (std::popcount(chosen) != matrix.rows()) continue;
    // Near ties go to the earlier axes, so that rounding in the frames does not decide.
    const double size = std::abs(columns(rows, chosen).determinant());
    if (size > largest * (1 + 1e-6)) best = chosen, largest = size;
  }
  return best;
}

}  // namespace

DirectPlan::DirectPlan(const Geometry& geometry)
    : dim(geometry.dim),
      rank(geometry.rank),
      orders(geometry.views * dim),
      maps(geometry.views * rank * (rank + dim + 1)),
      scales(geometry.views) {
  cpu::parallel_blocks(geometry.views, 256, [&](Index begin, Index end) {
    for (Index p = begin; p < end; ++p) {
      SmallMatrix steps = matrix_of(geometry, p);
      for (int j = 0; j < dim; ++j) steps.col(j) *= geometry.spacing[j];
      const unsigned chosen = choose_axes(steps);
      int* order = &orders[p * dim];
      for (unsigned is_chosen : {0U, 1U}) {
        for (int j = 0; j < dim; ++j) {
          if ((chosen >> unsigned(j) & 1U) == is_chosen) *order++ = j;
        }
      }
      const Eigen::PartialPivLU<SmallMatrix> solver(columns(steps, chosen));
      scales[p] = product<double>(geometry.spacing, dim) / std::abs(solver.determinant());
      const SmallMatrix inverse = solver.inverse(), along_grid = -inverse.lazyProduct(steps);
      for (int b = 0; b < rank; ++b) {
        const double step = inverse.col(b).cwiseAbs().maxCoeff() * geometry.detector_spacing[b];
        require(step > 1e-5 && step < 1e5,
                "the direct method needs a detector_spacing within 1e5 times the grid's, got a "
                "ratio of ",
                step);
      }
      for (int a = 0; a < rank; ++a) {
        double* row = &maps[(p * rank + a) * (rank + dim + 1)];
        double& constant = row[rank + dim];
        for (int b = 0; b < rank; ++b) {
          row[b] = inverse(a, b) * geometry.detector_spacing[b];
          constant += inverse(a, b) * geometry.offset(p, b) -
                      row[b] * double(geometry.detector_shape[b] - 1) / 2;
        }
        for (int j = 0; j < dim; ++j) {
          row[rank + j] =
              chosen >> unsigned(j) & 1U ? -double(j == order[a - rank]) : along_grid(a, j);
          constant -= row[rank + j] * double(geometry.shape[j] - 1) / 2;
        }
      }
    }
  });
}

template <class T>
void DirectPlan::require_range() const {
  require(std::ranges::all_of(scales, [](double scale) { return std::isnormal(T(scale)); }),
          "with this spacing the integrals are out of the range of ",
          sizeof(T) == 4 ? "float32" : "float64", ": use other units");
}

template void DirectPlan::require_range<float>() const;
template void DirectPlan::require_range<double>() const;

}  // namespace kplane
