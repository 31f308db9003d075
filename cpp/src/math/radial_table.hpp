// A few smooth functions of a radius, in polynomial pieces that are exact to rounding.
#pragma once

#include "math/profile.hpp"

namespace kplane::math {

/// The projectors' smoothing kernel κ is below rounding beyond this radius.
constexpr double kKappaReach = 300;

/// Within κ's reach the pieces are even, to follow its ripples. Beyond it they grow with r.
struct RadialTable {
  static constexpr int kTerms = 14;
  static constexpr double kWidth = 2, kPerOctave = 4, kEvenPieces = kKappaReach / kWidth;

  const double* pieces;  // [count][functions][kTerms], constant terms first
  int functions;
  int count;

  /// In pieces.
  KPLANE_FORMULA static double position(double r) {
    return r <= kKappaReach ? r / kWidth : kEvenPieces + kPerOctave * std::log2(r / kKappaReach);
  }

  KPLANE_FORMULA static double radius(double position) {
    if (position <= kEvenPieces) return position * kWidth;
    return kKappaReach * std::exp2((position - kEvenPieces) / kPerOctave);
  }

  struct Place {
    const double* terms;  // null beyond the table, and for NaN
    double local;

    KPLANE_FORMULA double value(int function) const {
      return horner(terms + function * kTerms, kTerms - 1, local);
    }
  };

  KPLANE_FORMULA Place locate(double r) const {
    const double at = position(r);
    if (at < count) return {pieces + Index(at) * functions * kTerms, at - int(at) - 0.5};
    return {nullptr, 0};
  }
};

}  // namespace kplane::math
