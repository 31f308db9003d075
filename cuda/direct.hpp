// Runs a DirectPlan on the layers of a batch.
#pragma once

#include "call.hpp"
#include "transform/direct_plan.hpp"
#include "transform/request.hpp"
#include "transform/stack.hpp"

namespace kplane::cuda {

template <class T>
class DirectProjector {
 public:
  /// The stack must outlive it.
  DirectProjector(const Call& call, const Stack& stack);

  void run(const Call& call, const TransformRequest<T>& request) const;

 private:
  const Stack& stack_;
  Tables tables_;
  math::DirectViews maps_;
};

}  // namespace kplane::cuda
