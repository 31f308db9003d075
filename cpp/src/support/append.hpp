#pragma once

#include <algorithm>

#include "cpu/parallel.hpp"

namespace kplane {

/// Adds values to a vector or a string in pieces, since a copy of gigabytes into fresh memory takes
/// seconds.
template <class Container, class Value>
void append(Container& container, const Value* values, Index count) {
  constexpr Index kPiece = Index{1} << 20;
  if (count > kPiece) container.reserve(container.size() + count);
  for (Index first = 0; first < count; first += kPiece) {
    if (first > 0) cpu::look_for_interruption();
    container.insert(container.end(), values + first, values + std::min(count, first + kPiece));
  }
}

}  // namespace kplane
