#include "training/ascend.hpp"

namespace kplane::training {
namespace {

/// Zeros stay zeros. Squares underflow below the floor.
template <class Block>
void normalise(Block&& block) {
  block *= 1 / (block.norm() + 1e-150);
}

}  // namespace

// Each plane has a stride of its own, which grows on success and shrinks on failure.
RowMatrix ascend(const Green& green, Passes& passes, std::span<const double> slopes,
                 const Moves& moves, RowMatrix planes, RowMatrix found, double radius,
                 Index steps) {
  const Index n = found.rows(), q = found.cols(), m = green.rank(), dim = planes.cols() - 1;
  const Index size = m * moves.width();
  std::vector<double> heights(n), strides(n, 0.3), sums(n * q + planes.size());
  RowMatrix trial = planes, gradient = planes, heading = RowMatrix::Zero(n * m, moves.width());
  for (Index step = 0; step < steps; ++step) {
    for (auto row : found.rowwise()) normalise(row);
    const FreeAtoms atoms(green, dim, entries(trial), entries(found), q);
    passes.differentiate(atoms, slopes, sums);
    atoms.write_planes(trial.data());
    atoms.pull_back(sums, gradient.data());
    RowMatrix uphill = moves.transpose(gradient);
    for (Index i = 0; i < n; ++i) {
      const auto seen = as_vector(&sums[i * q], q);
      const auto tried = trial.middleRows(i * m, m);
      const bool better = seen.norm() > heights[i] && tried.col(dim).norm() <= radius;
      if (better)
        planes.middleRows(i * m, m) = tried, found.row(i) = seen, heights[i] = seen.norm();
      strides[i] = std::min(strides[i] * (better ? 1.3 : 0.5), 0.7);
      // The gradient beyond a ridge, added to the one before it, points along the ridge.
      auto up = as_vector(uphill.data() + i * size, size),
           way = as_vector(heading.data() + i * size, size);
      normalise(up);
      normalise(way = up + (better ? 0.5 : 1.5) * way);
      up = strides[i] * way;
    }
    trial = planes + moves.apply(uphill);
  }
  return planes;
}

}  // namespace kplane::training
