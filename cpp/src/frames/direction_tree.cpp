#include "frames/direction_tree.hpp"

#include <algorithm>
#include <numeric>

#include "cpu/parallel.hpp"

namespace kplane {
namespace {

double coordinate(std::span<const double> directions, int dim, Index entry, int axis) {
  return directions[entry / 2 * dim + axis] * (entry % 2 ? -1 : 1);
}

}  // namespace

DirectionTree::DirectionTree(std::span<const double> directions, int dim)
    : dim_(dim), order_(2 * directions.size() / dim), splits_(2 * order_.size() / kLeafSize + 2) {
  std::iota(order_.begin(), order_.end(), 0);
  build(directions, 1, 0, std::ssize(order_));
  for (Index entry : order_) {
    cpu::look_now_and_then(entry);
    for (int j = 0; j < dim; ++j) points_.push_back(coordinate(directions, dim, entry, j));
  }
}

void DirectionTree::build(std::span<const double> directions, Index node, Index begin, Index end) {
  if (end - begin <= kLeafSize) return;
  if (end - begin > 1000) cpu::look_for_interruption();
  const auto along = [&](int axis) {
    return [=, this](Index entry) { return coordinate(directions, dim_, entry, axis); };
  };
  const std::span<Index> entries(&order_[begin], end - begin);
  int axis = 0;
  double widest = -1;
  for (int j = 0; j < dim_; ++j) {
    const auto [low, high] = std::ranges::minmax(entries, {}, along(j));
    if (const double width = along(j)(high) - along(j)(low); width > widest)
      widest = width, axis = j;
  }
  const Index middle = (begin + end) / 2;
  std::ranges::nth_element(entries, entries.begin() + (middle - begin), {}, along(axis));
  splits_[node] = {axis, along(axis)(order_[middle])};
  build(directions, 2 * node, begin, middle);
  build(directions, 2 * node + 1, middle, end);
}

DirectionTree::Match DirectionTree::nearest(const double* direction) const {
  Match best{0, 8};
  walk(direction, best.square,
       [&](Index index, const double* /*vector*/, double square) { best = {index, square}; });
  return best;
}

}  // namespace kplane
