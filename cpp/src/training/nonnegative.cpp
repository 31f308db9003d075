// The active-set method of Lawson and Hanson, on a Cholesky factor that follows the free variables.
#include "training/nonnegative.hpp"

#include <Eigen/Core>
#include <Eigen/Jacobi>
#include <algorithm>
#include <limits>
#include <vector>

#include "cpu/parallel.hpp"
#include "support/errors.hpp"

namespace kplane::training {
namespace {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

/// A column whose part outside the span of the others has a smaller square is dependent on them.
constexpr double kSmallestPivot = 1e-14;

class ActiveSet {
 public:
  ActiveSet(const double* hessian, const double* gradient, std::span<double> x)
      : size_(std::ssize(x)),
        hessian_(hessian, size_, size_),
        x_(x.data(), size_),
        gradient_(Eigen::Map<const Vector>(gradient, size_)),
        factor_(size_, size_),
        tried_(Eigen::VectorXi::Zero(size_)) {}

  void solve(double tolerance) {
    for (Index j = 0; j < size_; ++j) {
      if (x_[j] > 0) release(j);
    }
    for (Index j = 0; j >= 0;) {
      while (newton_step()) cpu::look_for_interruption();
      j = most_promising(tolerance);
      if (j >= 0) release(j);
    }
  }

 private:
  /// Rounding can make the method cycle, so a variable has only so many turns.
  static constexpr int kTurns = 4;

  Index count() const { return std::ssize(free_); }
  auto factor() { return factor_.topLeftCorner(count(), count()); }

  Index most_promising(double tolerance) {
    Index best = -1;
    double steepest = -tolerance;
    for (Index j = 0; j < size_; ++j) {
      if (x_[j] > 0 || tried_[j] >= kTurns || !(gradient_[j] < steepest)) continue;
      steepest = gradient_[best = j];
    }
    if (best >= 0) ++tried_[best];
    return best;
  }

  /// Adds a variable to the factor. If its column depends on the others, the quadratic is linear
  /// along that dependence: slide down it until some variable reaches 0, and try again.
  void release(Index j) {
    do {
      cpu::look_for_interruption();
      Vector column = hessian_.col(j)(free_);
      factor().triangularView<Eigen::Upper>().transpose().solveInPlace(column);
      const double pivot = hessian_(j, j) - column.squaredNorm();
      if (pivot > kSmallestPivot) {
        factor_.col(count()).head(count()) = column;
        factor_(count(), count()) = std::sqrt(pivot);
        return free_.push_back(j);
      }
      factor().triangularView<Eigen::Upper>().solveInPlace(column);
      const bool grows = gradient_[j] < gradient_(free_).dot(column) && (column.array() > 0).any();
      if (grows) column = -column;
      const double length = move(column, grows ? std::numeric_limits<double>::max() : x_[j]);
      shift(j, grows ? length : -length);
    } while (x_[j] > 0);
  }

  /// Returns whether a bound cut the step short.
  bool newton_step() {
    Vector step = -gradient_(free_);
    factor().triangularView<Eigen::Upper>().transpose().solveInPlace(step);
    factor().triangularView<Eigen::Upper>().solveInPlace(step);
    return move(step, 1) < 1;
  }

  /// Moves the free variables by up to `length` steps, and binds those that reach 0. Returns how
  /// far they went.
  double move(const Vector& step, double length) {
    Index blocking = -1;
    for (Index k = 0; k < count(); ++k) {
      if (!(step[k] < 0 && x_[free_[k]] < -step[k] * length)) continue;
      length = x_[free_[k]] / -step[k];
      blocking = k;
    }
    for (Index k = count() - 1; k >= 0; --k) {
      const Index j = free_[k];
      shift(j, k == blocking ? -x_[j] : std::max(length * step[k], -x_[j]));
      if (!(x_[j] > 0)) bind(k);
    }
    return length;
  }

  void shift(Index j, double change) {
    x_[j] += change;
    gradient_ += change * hessian_.col(j);
  }

  /// Removes a column of the factor, and rotates the rest back into a triangle.
  void bind(Index k) {
    free_.erase(free_.begin() + k);
    std::vector<Eigen::JacobiRotation<double>> rotations;
    for (Index c = k; c < count(); ++c) {
      auto column = factor_.col(c);
      column.head(c + 2) = factor_.col(c + 1).head(c + 2);
      for (Index r = k; r < c; ++r) {
        const double cosine = rotations[r - k].c(), sine = rotations[r - k].s();
        const double upper = column[r], lower = column[r + 1];
        column[r] = cosine * upper - sine * lower;
        column[r + 1] = sine * upper + cosine * lower;
      }
      double length = 0;
      rotations.emplace_back().makeGivens(column[c], column[c + 1], &length);
      column[c] = length;
    }
  }

  Index size_;
  Eigen::Map<const Matrix> hessian_;
  Eigen::Map<Vector> x_;
  Vector gradient_;
  Matrix factor_;  // R, with RᵀR the Hessian of the free variables
  std::vector<Index> free_;
  Eigen::VectorXi tried_;
};

}  // namespace

void minimize_nonnegative(std::span<const double> hessian, std::span<const double> gradient,
                          double tolerance, std::span<double> x) {
  require(gradient.size() == x.size() && hessian.size() == x.size() * x.size(),
          "the Hessian and the gradient must have a row for each variable");
  require_finite(hessian, "the Hessian");
  require_finite(gradient, "the gradient");
  ActiveSet(hessian.data(), gradient.data(), x).solve(tolerance);
}

}  // namespace kplane::training
