// The areas of Voronoi cells on the sphere in three dimensions, where they are polygons.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "cpu/parallel.hpp"
#include "support/memory.hpp"
#include "transform/missing_cones.hpp"
#include "transform/view_weights.hpp"

namespace kplane {
namespace {

using Vector = std::array<double, 3>;

/// One view's cell, projected from the centre of the sphere onto the tangent plane at that view.
/// Great circles are straight lines there.
class Polygon {
 public:
  /// The first ring has about 7 of the `count` views.
  Polygon(const DirectionTree& tree, Index count) : tree_(tree), first_ring_(14 / double(count)) {}

  /// Starts from almost the whole hemisphere, and lets each neighbour take its part.
  void find(const double* normal) {
    std::copy_n(normal, 3, normal_);
    const double x = normal[0], y = normal[1], z = normal[2];
    const double sign = std::copysign(1.0, z), a = -1 / (sign + z);
    axes_[0] = {1 + sign * x * x * a, sign * x * y * a, -sign * x};
    axes_[1] = {x * y * a, sign + y * y * a, -y};
    constexpr double kFar = 1e5;
    corners_ = {{kFar, kFar}, {-kFar, kFar}, {-kFar, -kFar}, {kFar, -kFar}};
    // A view cuts the cell only if it is less than twice as far away as some corner. Nothing is
    // bounded until there are views on all sides, so the search goes outwards in rings.
    double needed = 5, inner = 0, outer = first_ring_;
    while (inner < needed) {
      double limit = std::min(outer, needed);
      tree_.walk(normal, limit, [&](Index /*index*/, const double* other, double square) {
        const double step[] = {other[0] - x, other[1] - y, other[2] - z};
        if (square < inner || !keep(step, square / 2)) return;
        needed = std::min(needed, 4 * outermost().square());
        limit = std::min(limit, needed);
      });
      inner = outer, outer *= 3;
    }
  }

  /// Keeps the points whose product with `outward` is at most `limit`, which is not negative.
  /// Returns whether any are lost.
  bool keep(const double* outward, double limit) {
    const auto along = [&](const Vector& axis) {
      return axis[0] * outward[0] + axis[1] * outward[1] + axis[2] * outward[2];
    };
    const auto excess = [limit, u = along(axes_[0]), v = along(axes_[1])](Corner corner) {
      return corner.u * u + corner.v * v - limit;
    };
    // Many cells may meet in one corner, and rounding must not splinter it.
    const auto worst = std::ranges::max_element(corners_, {}, excess);
    if (excess(*worst) <= 1e-8 * limit) return false;
    // Only the run of corners around the worst one goes, so a cut adds at most one.
    std::rotate(corners_.begin(), worst, corners_.end());
    corners_.push_back(corners_.front());
    const auto inside = [&](Corner corner) { return excess(corner) <= 0; };
    const auto crossing = [&](Corner in, Corner out) {
      const double share = excess(in) / (excess(in) - excess(out));
      return Corner{in.u + share * (out.u - in.u), in.v + share * (out.v - in.v)};
    };
    const auto first = std::ranges::find_if(corners_, inside);
    const auto end = std::find_if(corners_.rbegin(), corners_.rend(), inside).base();
    first[-1] = crossing(first[0], first[-1]);
    end[0] = crossing(end[-1], end[0]);
    corners_.erase(end + 1, corners_.end());
    corners_.erase(corners_.begin(), first - 1);
    return true;
  }

  /// The cell's share of a hemisphere, as a fan of solid angles (Van Oosterom and Strackee).
  double share() const {
    double sum = 0;
    Corner from = corners_.back();
    for (const Corner to : corners_) {
      sum += std::atan2(from.u * to.v - from.v * to.u,
                        (1 + from.length()) * (1 + to.length()) + from.u * to.u + from.v * to.v);
      from = to;
    }
    return sum / std::numbers::pi;
  }

  struct Point {
    Vector unit;
    double square;  // of its distance from the view
  };

  Point farthest() const {
    const Corner corner = outermost();
    const double cosine = 1 / corner.length();
    Point point{{}, 2 * corner.square() * cosine * cosine / (1 + cosine)};
    for (int j = 0; j < 3; ++j)
      point.unit[j] = (normal_[j] + corner.u * axes_[0][j] + corner.v * axes_[1][j]) * cosine;
    return point;
  }

 private:
  struct Corner {
    double u;
    double v;

    double square() const { return u * u + v * v; }
    double length() const { return std::sqrt(1 + square()); }
  };

  Corner outermost() const { return std::ranges::max(corners_, {}, &Corner::square); }

  const DirectionTree& tree_;
  double first_ring_;  // the square of its radius
  double normal_[3] = {};
  Vector axes_[2] = {};
  std::vector<Corner> corners_;  // anticlockwise
};

constexpr Index kCellsPerTask = 64;

}  // namespace

std::vector<double> polygon_cells(std::span<const double> normals) {
  const Index count = std::ssize(normals) / 3;
  if (count == 1) return {1};  // the only cell that no finite polygon holds
  require_memory(256 * double(count), "the weights of these views");
  const DirectionTree tree(normals, 3);
  std::vector<double> cells(count), squares(count);
  std::vector<Vector> farthest(count);
  cpu::parallel_blocks(count, kCellsPerTask, [&](Index begin, Index end) {
    Polygon polygon(tree, count);
    for (Index n = begin; n < end; ++n) {
      polygon.find(&normals[3 * n]);
      const Polygon::Point point = polygon.farthest();
      cells[n] = polygon.share(), squares[n] = point.square, farthest[n] = point.unit;
    }
  });
  const auto cuts = find_cuts(tree, normals, squares, [&](Index n) {
    return PerAxis<double>{farthest[n][0], farthest[n][1], farthest[n][2]};
  });
  cpu::parallel_blocks(count, kCellsPerTask, [&](Index begin, Index end) {
    Polygon polygon(tree, count);
    for (Index n = begin; n < end; ++n) {
      const std::optional<Cut>& cut = cuts[n];
      if (!cut) continue;
      polygon.find(&normals[3 * n]);
      polygon.keep(cut->outward.data(), cut->limit);
      cells[n] = polygon.share();
    }
  });
  return cells;
}

}  // namespace kplane
