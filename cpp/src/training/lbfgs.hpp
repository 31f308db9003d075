#pragma once

#include <Eigen/Core>
#include <span>

#include "kplane/runtime.hpp"

namespace kplane::training {

/// L-BFGS from the origin, driven by its caller. The line search brackets a weak Wolfe step
/// (Lewis and Overton), which keeps going across kinks where a strong one gives up.
class Lbfgs {
 public:
  Lbfgs(Index size, Index memory);

  /// Where the function is wanted next.
  std::span<const double> trial() const { return {trial_.data(), std::size_t(trial_.size())}; }

  /// Takes the function at `trial()`. Returns false if it can go no lower.
  bool advance(double value, std::span<const double> gradient);

 private:
  using Vector = Eigen::VectorXd;

  void remember(const Eigen::Ref<const Vector>& gradient);
  bool start_line();

  Vector point_, gradient_, direction_, trial_;
  double value_ = 0;
  bool started_ = false;

  // The newest pairs, in a ring. They only shape the direction, so float32 is enough.
  Eigen::MatrixXf steps_, changes_;
  Vector curvatures_;
  Index pairs_ = 0;
  double scaling_ = 1;

  // The current line.
  double slope_ = 0, step_ = 0, low_ = 0, high_ = 0;
  int trials_ = 0;
};

}  // namespace kplane::training
