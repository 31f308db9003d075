// Atoms that are equal up to (UA, Ut), and the seminorm, for which they count as one.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "atoms/matrices.hpp"
#include "cpu/parallel.hpp"
#include "kplane/frames.hpp"
#include "kplane/network.hpp"
#include "support/errors.hpp"

namespace kplane {
namespace {

class Comparison {
 public:
  Comparison(const Network& network, double tolerance) : network_(network), tolerance_(tolerance) {}

  auto frame(Index n) const {
    const Index rank = network_.rank(), dim = network_.dim();
    return as_matrix(&network_.frames()[n * rank * dim], rank, dim);
  }

  auto offset(Index n) const {
    return as_vector(&network_.offsets()[n * network_.rank()], network_.rank());
  }

  /// A number that equal atoms share, to within reach(): it comes from the distance of a unit probe
  /// to the atom's plane, and to that plane moved to the origin. The logarithm shrinks large
  /// distances by as much as their rounding grows, so that they cannot drown the frame's part.
  double key(Index n, const double* probe) const {
    const auto seen = frame(n).lazyProduct(as_vector(probe, network_.dim()));
    const double knee = 1 + tolerance_ / kRounding;
    return seen.norm() / 2 + knee * std::log1p((seen - offset(n)).blueNorm() / knee);
  }

  double reach(double key) const { return 4 * (tolerance_ + kRounding) + kRounding / 8 * key; }

  bool equal(Index a, Index b) const {
    const RowMatrix turn = frame(b).lazyProduct(frame(a).transpose());
    const double slack = tolerance_ + kRounding * (1 + offset(a).blueNorm());
    return (offset(b) - turn.lazyProduct(offset(a))).blueNorm() <= slack &&
           (frame(b) - turn.lazyProduct(frame(a))).norm() <= tolerance_ + kRounding;
  }

 private:
  static constexpr double kRounding = 64 * std::numeric_limits<double>::epsilon();

  const Network& network_;
  double tolerance_;
};

/// The weights, with those of each set of equal atoms moved to its first member.
///
/// After a sort by a key, each atom has few others to meet. A second key keeps that so for a loose
/// tolerance.
RowMatrix merged_weights(const Network& network, double tolerance) {
  const Index count = network.size(), dim = network.dim();
  const Comparison atoms(network, tolerance);
  RowMatrix probes(2, dim), keys(count, 2);
  sample_stiefel(2, 1, dim, 0, probes.data());
  cpu::parallel_blocks(count, 1024, [&](Index begin, Index end) {
    for (Index n = begin; n < end; ++n) {
      for (Index k = 0; k < 2; ++k) keys(n, k) = atoms.key(n, &probes(k, 0));
    }
  });
  std::vector<std::pair<double, Index>> order(count);
  for (Index n = 0; n < count; ++n) order[n] = {keys(n, 0), n};
  std::ranges::sort(order);

  RowMatrix weights = as_matrix(network.weights().data(), count, network.outputs());
  std::vector<Index> distinct, owner(count);
  const auto place = [&](Index n) {
    const double reach = atoms.reach(keys.row(n).maxCoeff());
    for (Index k = std::ssize(distinct) - 1; k >= 0; --k) {
      const Index other = distinct[k];
      if (!(keys(n, 0) - keys(other, 0) <= reach)) break;
      if (std::abs(keys(n, 1) - keys(other, 1)) > reach || !atoms.equal(other, n)) continue;
      const auto [kept, dropped] = std::minmax({owner[other], n});
      weights.row(kept) += weights.row(dropped);
      weights.row(dropped).setZero();
      owner[other] = kept;
      return;
    }
    distinct.push_back(n);
    owner[n] = n;
  };
  for (Index i = 0; i < count; ++i) {
    place(order[i].second);
    cpu::look_now_and_then(i);
  }
  return weights;
}

}  // namespace

double Network::seminorm() const {
  return merged_weights(*this, kMergeTolerance).rowwise().hypotNorm().sum();
}

Network Network::merged(double tolerance) const {
  require(tolerance >= 0 && tolerance < 1, "tol must be at least 0 and below 1, got ", tolerance);
  const RowMatrix sums = merged_weights(*this, tolerance);
  NetworkParts parts{.atoms = {green(), dim(), {}, {}},
                     .weights = {},
                     .outputs = outputs(),
                     .shift = {shift().begin(), shift().end()},
                     .scale = {scale().begin(), scale().end()},
                     .output_axis = output_axis_};
  if (polynomial_) parts.polynomial = *polynomial_;
  for (Index n = 0; n < size(); ++n) {
    cpu::look_now_and_then(n);
    if ((sums.row(n).array() == 0).all()) continue;
    const auto keep = [n](std::vector<double>& kept, const double* all, Index width) {
      kept.insert(kept.end(), all + n * width, all + (n + 1) * width);
    };
    keep(parts.atoms.frames, frames().data(), rank() * dim());
    keep(parts.atoms.offsets, offsets().data(), rank());
    keep(parts.weights, sums.data(), outputs());
  }
  return Network(std::move(parts));
}

}  // namespace kplane
