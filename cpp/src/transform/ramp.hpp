// The multiplier |ω|^k of a discrete convolution.
//
// Sampling |ω|^k on an FFT's grid wraps the tails of its impulse response round the period, which
// biases the level of a reconstruction by several per cent. These multipliers are those of the
// impulse response cut off before it wraps.
#pragma once

#include <vector>

#include "support/axes.hpp"

namespace kplane {

/// The multiplier of the response cut to one period, at the frequencies 0 … period / 2 of each
/// axis, in C order.
std::vector<double> box_ramp(int power, int dims, const PerAxis<Index>& periods,
                             const PerAxis<double>& spacing);

/// Adds to such a table what the cut changes in factor · |ω|^power, for any power from 0 up.
void cut_tails(double factor, double power, int dims, const PerAxis<Index>& periods,
               const PerAxis<double>& spacing, std::vector<double>& ramp);

/// The multiplier of the response cut to a ball, at any frequency. It serves directions that are
/// not axes of the FFT.
class BallRamp {
 public:
  BallRamp(int power, int dims);

  double operator()(double frequency, double radius) const;

 private:
  int power_;
  std::vector<double> tail_;  // the multiplier of what lies outside the unit ball
};

}  // namespace kplane
