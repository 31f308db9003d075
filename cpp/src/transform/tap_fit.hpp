// The weights that interpolate an oversampled FFT with the least error.
//
// Samples are divided by the spectrum of a Kaiser–Bessel window, but the taps are not that window.
// They are fitted by least squares to what the division needs (Fessler and Sutton), which is 1.3
// times as accurate at an oversampling of 1.25, 2 times at 2, and 15 times at 4.
#pragma once

#include <vector>

namespace kplane {

struct GriddingWindow {
  GriddingWindow() = default;
  GriddingWindow(int cells, double factor);

  int width = 0;  // in grid cells
  double oversampling = 0;

  /// What the samples are divided by, at `cycles` a cell. It is 1 at 0.
  double spectrum(double cycles) const;

 private:
  double shape_ = 0;  // the square of the window's β / π
  double height_ = 1;
};

/// How a window does on white noise, along one axis.
struct WindowQuality {
  double aliasing;       // relative L2 error
  double at_edge;        // the same, of the outermost sample
  double amplification;  // of rounding errors
};

WindowQuality assess(GriddingWindow window);

/// Each tap's weight as a polynomial in math::tap_variable, which adds a relative error of at most
/// `precision`. The result is terms × width, with the highest power first.
std::vector<double> tap_polynomials(GriddingWindow window, double precision);

constexpr int kMaxTapTerms = 16;

}  // namespace kplane
