#pragma once

#include <span>
#include <vector>

#include "support/axes.hpp"

namespace kplane {

/// A k-d tree over unit vectors and their opposites.
class DirectionTree {
 public:
  struct Match {
    Index index;    // of the vector
    double square;  // of the distance to it or to its opposite
  };

  DirectionTree(std::span<const double> directions, int dim);

  Match nearest(const double* direction) const;

  /// Calls meet(index, vector or its opposite, square of the distance) for all that are nearer to
  /// `direction` than the root of `limit`, which `meet` may lower. Near ones tend to come first.
  template <class Meet>
  void walk(const double* direction, const double& limit, const Meet& meet) const {
    walk(direction, limit, meet, 1, 0, std::ssize(order_));
  }

 private:
  static constexpr Index kLeafSize = 8;

  struct Split {
    int axis;
    double value;  // the least in the upper half
  };

  void build(std::span<const double> directions, Index node, Index begin, Index end);

  template <class Meet>
  void walk(const double* direction, const double& limit, const Meet& meet, Index node, Index begin,
            Index end) const {
    if (end - begin <= kLeafSize) {
      for (Index i = begin; i < end; ++i) {
        const double* point = &points_[i * dim_];
        double square = 0;
        for (int j = 0; j < dim_; ++j)
          square += (point[j] - direction[j]) * (point[j] - direction[j]);
        if (square < limit) meet(order_[i] / 2, point, square);
      }
      return;
    }
    const Index middle = (begin + end) / 2;
    const double beyond = direction[splits_[node].axis] - splits_[node].value;
    for (const bool upper : {beyond >= 0, beyond < 0}) {
      walk(direction, limit, meet, 2 * node + upper, upper ? middle : begin, upper ? end : middle);
      if (beyond * beyond >= limit) return;
    }
  }

  int dim_;
  std::vector<Index> order_;    // 2 n for vector n, and 2 n + 1 for its opposite
  std::vector<double> points_;  // in that order
  std::vector<Split> splits_;   // node i has children 2 i and 2 i + 1
};

}  // namespace kplane
