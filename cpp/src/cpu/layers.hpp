// Runs a projector over every layer of a batch.
#pragma once

#include <functional>

#include "cpu/padded_fft.hpp"
#include "transform/request.hpp"
#include "transform/stack.hpp"

namespace kplane::cpu {

/// A volume and its views. The one that is the input is only read.
template <class T>
struct Item {
  Samples<T> volume;
  Samples<T> views;
};

/// Gives the arrays of problem i.
template <class T>
using Items = std::function<Item<T>(Index)>;

/// run(count, items) projects some layers.
template <class T>
void project_layers(const Stack& stack, const TransformRequest<T>& request,
                    const std::function<void(Index, const Items<T>&)>& run);

}  // namespace kplane::cpu
