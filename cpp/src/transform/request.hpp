// One call of a Transform, as every back end takes it.
#pragma once

#include <span>

#include "transform/stack.hpp"

namespace kplane {

/// Forward is from volumes to views.
enum class Direction { forward, transposed };

enum class Operation { forward, adjoint, filter, backproject, backproject_at, fbp, fbp_adjoint };

template <class T>
struct TransformRequest {
  Operation operation;
  Transform::ViewRange views;
  Window window = Window::none;

  // Filled in by the front end. Arrays are dense, unless the operation goes layer by layer.
  const T* in = nullptr;
  T* out = nullptr;
  std::span<const double> points{};  // NOLINT(readability-redundant-member-init)
  Index batch = 0;
  Index in_size = 0;  // of one of the batch
  Index out_size = 0;
  LayerLayout in_layers{};
  LayerLayout out_layers{};

  bool by_layers() const {
    return operation != Operation::filter && operation != Operation::backproject_at;
  }
  bool reads_volume() const {
    return operation == Operation::forward || operation == Operation::fbp_adjoint;
  }
  bool inverts() const {
    return operation == Operation::fbp || operation == Operation::fbp_adjoint;
  }
  bool weighted() const { return inverts() || operation == Operation::backproject; }
  Direction direction() const {
    return reads_volume() ? Direction::forward : Direction::transposed;
  }
};

}  // namespace kplane
