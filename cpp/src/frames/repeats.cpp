#include "frames/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/parallel.hpp"
#include "support/axes.hpp"

namespace kplane {
namespace {

constexpr double kSameAngle = 1e-5;

double square_along(const double* frame, int rank, int dim, const double* vector) {
  double square = 0;
  for (int a = 0; a < rank; ++a) {
    const double along = std::inner_product(vector, vector + dim, frame + a * dim, 0.0);
    square += along * along;
  }
  return square;
}

}  // namespace

// Frames with one row space project any vector alike. So sorting by the projection of a generic one
// brings them together, and only near neighbours need comparing.
Repeats::Repeats(std::span<const double> frames, int rank, int dim) {
  const Index size = rank * dim, count = std::ssize(frames) / size;
  PerAxis<double> generic{};
  for (int j = 0; j < dim; ++j) generic[j] = std::sin(1.0 + 2.3 * j * j + j) / std::sqrt(dim);
  std::vector<std::pair<double, Index>> sorted;
  sorted.reserve(count);
  for (Index n = 0; n < count; ++n) {
    sorted.emplace_back(square_along(&frames[n * size], rank, dim, generic.data()), n);
  }
  std::ranges::sort(sorted);

  const auto same = [&](Index first, Index second) {
    double overlap = 0;
    for (int a = 0; a < rank; ++a) {
      overlap += square_along(&frames[first * size], rank, dim, &frames[second * size + a * dim]);
    }
    return rank - overlap < kSameAngle * kSameAngle;
  };
  group_of.resize(count);
  std::vector<double> keys;
  for (const auto& [key, n] : sorted) {
    cpu::look_now_and_then(n);
    Index group = std::ssize(leaders) - 1;
    const auto near = [&, key = key] { return group >= 0 && key - keys[group] < kSameAngle; };
    while (near() && !same(leaders[group], n)) --group;
    if (!near()) {
      group = std::ssize(leaders);
      leaders.push_back(n);
      keys.push_back(key);
    }
    group_of[n] = group;
  }
}

}  // namespace kplane
