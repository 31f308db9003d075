#include "training/loss.hpp"

#include <algorithm>
#include <cmath>

namespace kplane::training {
namespace {

double binary_entropy(double logit, double target, double& slope) {
  const double odds = std::exp(-std::abs(logit));  // of the less likely class
  slope = (logit > 0 ? 1 : odds) / (1 + odds) - target;
  return std::max(logit, 0.0) - target * logit + std::log1p(odds);
}

double softmax_entropy(Index classes, const double* logits, const double* targets, double* slopes) {
  const double top = *std::max_element(logits, logits + classes);
  double total = 0, loss = 0;
  for (Index k = 0; k < classes; ++k) total += slopes[k] = std::exp(logits[k] - top);
  const double log_total = std::log(total);
  for (Index k = 0; k < classes; ++k) {
    slopes[k] = slopes[k] / total - targets[k];
    loss += targets[k] * (top - logits[k] + log_total);
  }
  return loss;
}

}  // namespace

void Loss::operator()(Index rows, Index outputs, const double* values, const double* targets,
                      double* losses, double* slopes) const {
  const double limit = kind == Kind::huber ? delta : HUGE_VAL;
  for (Index i = 0; i < rows; ++i, values += outputs, targets += outputs, slopes += outputs) {
    if (kind == Kind::logistic) {
      losses[i] = outputs == 1 ? binary_entropy(*values, *targets, *slopes)
                               : softmax_entropy(outputs, values, targets, slopes);
      continue;
    }
    double sum = 0;
    for (Index k = 0; k < outputs; ++k) {
      const double residual = values[k] - targets[k];
      slopes[k] = std::clamp(residual, -limit, limit);
      sum += slopes[k] * (residual - slopes[k] / 2);
    }
    losses[i] = sum;
  }
}

}  // namespace kplane::training
