// Real arrays on the device, one for each item of an FFT's batch.
#pragma once

#include <algorithm>

#include "cut.hpp"
#include "transform/request.hpp"

namespace kplane::cuda {

/// Things that are numbered in C order along some axes. The first axis has no end.
struct Levels {
  int dims = 1;
  PerAxis<Index> counts{};
  PerAxis<Index> steps{};

  constexpr Index offset(Index number) const {
    Index sum = 0;
    for (int j = dims - 1; j > 0; number /= counts[j--]) sum += number % counts[j] * steps[j];
    return sum + number * steps[0];
  }
};

/// Each member of a batch has the same items: its views, the rows of those, or just its volume.
template <class T>
struct Samples {
  T* data;
  PerAxis<Index> strides;  // within an item
  Levels members;
  Index first_member = 0;
  Levels items{};
  Index per_member = 1;

  static Samples volumes(const Stack& stack, const TransformRequest<T>& request,
                         const Piece& piece) {
    return layers(stack, request, request.reads_volume(), piece);
  }

  static Samples views(const Stack& stack, const TransformRequest<T>& request, const Piece& piece) {
    return layers(stack, request, !request.reads_volume(), piece).by_views(piece);
  }

  /// C-ordered views of this shape, `stored` of them to a member.
  static Samples dense_views(const T* data, const PerAxis<Index>& shape, int dims, Index stored,
                             const Piece& piece) {
    PerAxis<Index> strides = dense_strides(shape, dims);
    std::shift_right(strides.begin(), strides.end(), 1);
    strides[0] = product(shape, dims);
    const Samples whole{
        const_cast<T*>(data), strides, {1, {}, {stored * strides[0]}}, piece.first_member};
    return whole.by_views(piece);
  }

  /// Makes items of the parts along the first axis, which has this extent.
  Samples split(Index extent) const {
    Samples parts = *this;
    parts.items.counts[items.dims] = extent;
    parts.items.steps[parts.items.dims++] = strides[0];
    parts.per_member *= extent;
    std::shift_left(parts.strides.begin(), parts.strides.end(), 1);
    return parts;
  }

  constexpr T* item(Index number) const {
    return data + members.offset(first_member + number / per_member) +
           items.offset(number % per_member);
  }

 private:
  // An input is only read.
  static Samples layers(const Stack& stack, const TransformRequest<T>& request, bool input,
                        const Piece& piece) {
    const LayerLayout& layout = input ? request.in_layers : request.out_layers;
    return {(input ? const_cast<T*>(request.in) : request.out) + layout.start,
            layout.strides,
            {stack.axes + 1, stack.counts, layout.steps},
            piece.first_member};
  }

  Samples by_views(const Piece& piece) const {
    Samples parts = split(piece.views);
    parts.data += piece.first_view * strides[0];
    return parts;
  }
};

}  // namespace kplane::cuda
