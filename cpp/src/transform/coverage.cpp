#include "transform/coverage.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "cpu/parallel.hpp"
#include "math/orthonormalize.hpp"
#include "transform/small_matrix.hpp"

namespace kplane {
namespace {

using Matrix = SmallMatrix;
using Solver = Eigen::SelfAdjointEigenSolver<Matrix>;

// A direction is shared if the frames miss it by about a degree or less, as a real tilt axis does,
// and by far less than they miss the others.
constexpr double kSharedSquare = 4e-4;
constexpr double kSharedRatio = 1e-2;
constexpr double kRounding = 1e-10;

/// The orthonormal frame with the view's planes.
Matrix frame_of(const Geometry& geometry, Index view) {
  Matrix frame = matrix_of(geometry, view);
  if (!geometry.orthonormal) math::orthonormalize(frame.data(), geometry.rank, geometry.dim);
  return frame;
}

/// Orthonormal columns that span the complement of the shared directions.
Matrix unshared_directions(const Geometry& geometry) {
  const int dim = geometry.dim, rank = geometry.rank;
  Matrix missed = Matrix::Identity(dim, dim);
  if (rank == 1 || rank == dim) return missed;
  for (Index p = 0; p < geometry.views; ++p) {
    const auto frame = frame_of(geometry, p);
    missed -= frame.transpose().lazyProduct(frame) / double(geometry.views);
  }
  const Solver solver(missed);
  const double spread = solver.eigenvalues()[rank - 1];
  const double limit = std::min(kSharedSquare, kSharedRatio * spread);
  int shared = 0;
  while (spread > kRounding && solver.eigenvalues()[shared] < limit) ++shared;
  if (shared == 0) return Matrix::Identity(dim, dim);
  return solver.eigenvectors().rightCols(dim - shared);
}

}  // namespace

Coverage::Coverage(const Geometry& geometry) : views(geometry.views) {
  const Matrix unshared = unshared_directions(geometry);
  dim = int(unshared.cols());
  rank = geometry.rank - (geometry.dim - dim);
  if (dim == geometry.dim && geometry.orthonormal) {
    frames = geometry.matrices;
    std::fill_n(filtered.begin(), rank, true);
    return;
  }

  for (Index p = 0; p < views; ++p) {
    cpu::look_now_and_then(p);
    const Matrix rest = frame_of(geometry, p).lazyProduct(unshared);
    for (int a = 0; a < geometry.rank; ++a) filtered[a] |= rest.row(a).squaredNorm() > kRounding;
  }
  const bool aligned = geometry.orthonormal && std::ranges::count(filtered, true) == rank;
  if (!geometry.orthonormal) std::fill_n(filtered.begin(), geometry.rank, true);
  Matrix axes = Matrix::Zero(rank, geometry.rank);
  for (int a = 0, row = 0; aligned && a < geometry.rank; ++a) {
    if (filtered[a]) axes(row++, a) = 1;
  }
  for (Index p = 0; p < views; ++p) {
    cpu::look_now_and_then(p);
    const Matrix rest = frame_of(geometry, p).lazyProduct(unshared);
    if (!aligned) {
      axes = Solver(rest.lazyProduct(rest.transpose())).eigenvectors().rightCols(rank).transpose();
      // With B = L A, frequency ω of the detector is Lᵀω of the frame's.
      const Matrix upper = frame_of(geometry, p).lazyProduct(matrix_of(geometry, p).transpose());
      const Matrix own = axes.lazyProduct(upper);
      oblique_axes.insert(oblique_axes.end(), own.data(), own.data() + own.size());
      if (!geometry.orthonormal) jacobians.push_back(std::abs(upper.diagonal().prod()));
    }
    Matrix frame = axes.lazyProduct(rest);
    math::orthonormalize(frame.data(), rank, dim);
    frames.insert(frames.end(), frame.data(), frame.data() + frame.size());
  }
}

}  // namespace kplane
