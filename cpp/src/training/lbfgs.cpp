#include "training/lbfgs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/errors.hpp"

namespace kplane::training {
namespace {

constexpr double kDecrease = 1e-4, kCurvature = 0.9;
constexpr int kMaxTrials = 16;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

Lbfgs::Lbfgs(Index size, Index memory)
    : point_(Vector::Zero(size)),
      trial_(point_),
      steps_(size, memory),
      changes_(size, memory),
      curvatures_(memory) {}

bool Lbfgs::advance(double value, std::span<const double> gradient) {
  require(std::ssize(gradient) == point_.size(), "the gradient must be as long as the point");
  const Eigen::Map<const Vector> found(gradient.data(), point_.size());
  if (started_) {
    ++trials_;
    const double slope = found.dot(direction_);
    const bool lower = value < value_ + kDecrease * step_ * slope_ && std::isfinite(slope);
    if (!lower && trials_ >= kMaxTrials) return false;
    if (!lower || (slope < kCurvature * slope_ && trials_ < kMaxTrials / 2)) {
      (lower ? low_ : high_) = step_;
      if (low_ > 0) {
        step_ = high_ < kInfinity ? (low_ + high_) / 2 : 3 * step_;
      } else {
        // The lowest point of a parabola, kept well inside the bracket.
        const double share = slope_ * step_ / (2 * (slope_ * step_ + value_ - value));
        step_ *= share > 0.1 ? std::min(share, 0.5) : 0.1;
      }
      trial_ = point_ + step_ * direction_;
      return true;
    }
    remember(found);
  }
  started_ = true;
  point_ = trial_;
  gradient_ = found;
  value_ = value;
  return start_line();
}

/// A pair is stored divided by the length of its step, which keeps it in the range of float32.
void Lbfgs::remember(const Eigen::Ref<const Vector>& gradient) {
  const double length = direction_.norm();
  const auto step = direction_ * (1 / length);
  const auto change = (gradient - gradient_) * (1 / (step_ * length));
  const double curvature = step.dot(change), squares = change.squaredNorm();
  if (!(curvature > 1e-6 * std::sqrt(squares))) return;
  const Index slot = pairs_++ % steps_.cols();
  steps_.col(slot) = step.cast<float>();
  changes_.col(slot) = change.cast<float>();
  curvatures_[slot] = curvature;
  scaling_ = curvature / squares;
}

bool Lbfgs::start_line() {
  const double length = gradient_.norm();
  if (!(length > 0 && length < kInfinity)) return false;
  const Index memory = steps_.cols(), oldest = std::max<Index>(pairs_ - memory, 0);
  Eigen::VectorXf direction = (gradient_ * (-1 / length)).cast<float>();
  Vector shares(memory);
  for (Index k = pairs_ - 1; k >= oldest; --k) {
    const Index slot = k % memory;
    shares[slot] = steps_.col(slot).dot(direction) / curvatures_[slot];
    direction -= float(shares[slot]) * changes_.col(slot);
  }
  direction *= float(scaling_);
  for (Index k = oldest; k < pairs_; ++k) {
    const Index slot = k % memory;
    const double share = changes_.col(slot).dot(direction) / curvatures_[slot];
    direction += float(shares[slot] - share) * steps_.col(slot);
  }
  direction_ = length * direction.cast<double>();
  slope_ = direction_.dot(gradient_);
  step_ = 1;
  low_ = 0;
  high_ = kInfinity;
  trials_ = 0;
  trial_ = point_ + direction_;
  return slope_ < 0 && slope_ > -kInfinity;
}

}  // namespace kplane::training
