#pragma once

#include "kplane/runtime.hpp"

namespace kplane::training {

/// A convex function of the values at one point.
struct Loss {
  enum class Kind {
    squared,   // r² / 2
    huber,     // the same up to |r| = delta, and linear beyond
    logistic,  // cross-entropy: one output is the logit of class 1, and several go through a
               // softmax
  };

  Kind kind;
  double delta;

  /// Writes each row's loss, and its derivatives, which are shaped like the values and targets.
  void operator()(Index rows, Index outputs, const double* values, const double* targets,
                  double* losses, double* slopes) const;
};

}  // namespace kplane::training
