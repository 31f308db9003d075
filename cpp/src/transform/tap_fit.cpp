#include "transform/tap_fit.hpp"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "math/portable.hpp"

namespace kplane {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using math::kPi;

/// A sample at x cycles a cell needs Σ_t c_t exp(2πi x s_t) / spectrum(x) = exp(πi x z), where s_t
/// is tap t's distance from the middle one. The rows are the real and imaginary parts of that.
class TapSystem {
 public:
  explicit TapSystem(GriddingWindow window) : matrix_(2 * kNodes, window.width) {
    // The error is greatest at the edge, so the nodes crowd there.
    const ArrayXd u = (ArrayXd::LinSpaced(kNodes, 0, kNodes - 1) + 0.5) / kNodes;
    angles_ = kPi * (1 - u * u) / (2 * window.oversampling);
    roots_ = (2 * u / kNodes).sqrt();
    const ArrayXd gains = angles_.unaryExpr([&](double a) { return 1 / window.spectrum(a / kPi); });
    for (int tap = 0; tap < window.width; ++tap)
      matrix_.col(tap) = wave(2 * tap + 1 - window.width).array() * gains.replicate(2, 1);
    factors_.compute(matrix_);
  }

  VectorXd weights(double z) const { return factors_.solve(wave(z)); }

  /// At one z.
  WindowQuality quality(double z) const {
    const VectorXd wanted = wave(z), taps = factors_.solve(wanted),
                   errors = matrix_ * taps - wanted;
    return {errors.norm(), std::hypot(errors[0], errors[kNodes]) / roots_[0],
            matrix_.col(0).norm() * taps.norm()};
  }

 private:
  static constexpr int kNodes = 20;

  VectorXd wave(double z) const {
    VectorXd parts(2 * kNodes);
    parts << roots_ * (z * angles_).cos(), roots_ * (z * angles_).sin();
    return parts;
  }

  ArrayXd angles_, roots_;
  MatrixXd matrix_;
  Eigen::HouseholderQR<MatrixXd> factors_;
};

}  // namespace

GriddingWindow::GriddingWindow(int cells, double factor) : width(cells), oversampling(factor) {
  // This shape is within 25% of the least error, for widths to 12 and oversamplings to 5.
  const double lobe = width * (1 - 0.5 / oversampling);
  shape_ = lobe * lobe - 1.1 - 2.15 * width * std::pow(1 - 1 / oversampling, 5);
  height_ = spectrum(0);
}

double GriddingWindow::spectrum(double cycles) const {
  const double root = kPi * std::sqrt(shape_ - width * cycles * width * cycles);
  return std::sinh(root) / (root * height_);
}

WindowQuality assess(GriddingWindow window) {
  constexpr int kPositions = 6;
  const TapSystem system(window);
  Eigen::Array3d squares = Eigen::Array3d::Zero();
  for (int i = 0; i < kPositions; ++i) {
    const auto [aliasing, at_edge, amplification] = system.quality((i + 0.5) / kPositions);
    squares += Eigen::Array3d(aliasing, at_edge, amplification).square() / kPositions;
  }
  // Along an axis of the grid every point can lie at the end of its cell, where the error peaks.
  const double in_step = system.quality(1).aliasing / std::numbers::sqrt2;
  return {std::max(std::sqrt(squares[0]), in_step), std::sqrt(squares[1]), std::sqrt(squares[2])};
}

// The weights are linear in exp(πi x z), so they need no more terms than it does.
std::vector<double> tap_polynomials(GriddingWindow window, double precision) {
  const double half_angle = kPi / (4 * window.oversampling);
  int terms = 2;
  for (double error = half_angle * half_angle; error > precision && terms < kMaxTapTerms;)
    error *= half_angle / ++terms;

  // Interpolate at Chebyshev nodes.
  const TapSystem system(window);
  MatrixXd powers(terms, terms), values(terms, window.width);
  for (int i = 0; i < terms; ++i) {
    const double z = std::cos(kPi * (i + 0.5) / terms);
    for (int p = 0; p < terms; ++p) powers(i, p) = std::pow(z, terms - 1 - p);
    values.row(i) = system.weights(z);
  }
  const Eigen::HouseholderQR<MatrixXd> factors(powers);
  std::vector<double> coefficients(terms * window.width);
  for (int tap = 0; tap < window.width; ++tap) {
    const VectorXd own = factors.solve(VectorXd(values.col(tap)));
    for (int p = 0; p < terms; ++p) coefficients[p * window.width + tap] = own[p];
  }
  return coefficients;
}

}  // namespace kplane
