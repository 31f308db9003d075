// Λ_b(x) = ₀F₁(; b; −x²/4), the mean of a plane wave over the unit sphere of R^(2b). It is the
// kernel of the Fourier transform of radial functions.
#pragma once

#include <cmath>
#include <span>

namespace kplane {

/// Term j + 1 of the Taylor series of Λ_b(x), over term j.
inline double taylor_ratio(double b, int j, double x) { return -x * x / (4 * (b + j) * (j + 1)); }

double taylor_term(double b, int j, double x);

/// The series from term `first` on, for x² ≤ 4b, where it does not cancel.
double taylor_tail(double b, int first, double x);

/// Writes Λ_b(x), Λ_(b+1)(x) … for a b that is a multiple of 1/2.
void spherical_means(double b, double x, std::span<double> out);

/// A smooth end for an integral over x, which sums the oscillating tail of Λ to its limit. It ends
/// before Λ oscillates faster than a LogGrid can follow, at x = 2π / step = 580.
constexpr double kTailWindowEnd = 350;
inline double tail_window(double x) { return x < 150 ? 1 : std::erfc((x - 250) / 15) / 2; }

}  // namespace kplane
