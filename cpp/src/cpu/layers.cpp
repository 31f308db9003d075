#include "cpu/layers.hpp"

#include <algorithm>

#include "cpu/parallel.hpp"
#include "support/workspace.hpp"

namespace kplane::cpu {
namespace {

// Layers that are interleaved in memory are copied out this many at a time: a cache line's worth.
constexpr Index kSlab = 16;

/// The layers of one array, which the projector reaches in place or through a dense copy of a slab.
template <class T>
class Layers {
 public:
  Layers(const Stack& stack, const LayerLayout& layout, T* data)
      : stack_(stack), layout_(layout), data_(data), size_(product(layout.shape, layout.dims)) {}

  bool interleaved() const { return layout_.strides[layout_.dims - 1] != 1; }

  // Layers an odd number of cache lines apart do not compete for the same sets.
  Index pitch() const { return interleaved() ? (ceil_div(size_, 16) | 1) * 16 : 0; }

  /// `leading` is 1 if the layer's first axis counts views.
  Samples<T> samples(Index layer, Index first, T* slab, int leading) const {
    Samples<T> samples{data_ + stack_.offset(layout_, layer), 0, layout_.strides};
    if (interleaved())
      samples = {slab + (layer - first) * pitch(), 0, dense_strides(layout_.shape, layout_.dims)};
    samples.item_stride = samples.strides[0];
    std::shift_left(samples.strides.begin(), samples.strides.end(), leading);
    return samples;
  }

  template <bool kToSlab>
  void copy(Index first, Index count, T* slab) const {
    if (!interleaved()) return;
    Index starts[kSlab];
    for (Index i = 0; i < count; ++i) starts[i] = stack_.offset(layout_, first + i);
    const int last = layout_.dims - 1;
    const Index length = layout_.shape[last], stride = layout_.strides[last], apart = pitch();
    parallel_blocks(size_ / length, 2048 / length, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        T* array = data_ +
                   offset_of(unravel(row, layout_.shape, std::max(last, 1)), layout_.strides, last);
        T* dense = slab + row * length;
        for (Index at = 0; at < length; ++at, array += stride) {
          for (Index i = 0; i < count; ++i) {
            T &scattered = array[starts[i]], &packed = dense[i * apart + at];
            (kToSlab ? packed : scattered) = kToSlab ? scattered : packed;
          }
        }
      }
    });
  }

 private:
  const Stack& stack_;
  const LayerLayout& layout_;
  T* data_;
  Index size_;
};

}  // namespace

template <class T>
void project_layers(const Stack& stack, const TransformRequest<T>& request,
                    const std::function<void(Index, const Items<T>&)>& run) {
  const bool forward = request.reads_volume();
  const Index batch = request.batch;
  if (!(forward ? stack.views : stack.volume).covered)
    std::fill_n(request.out, batch * request.out_size, T(0));
  const Layers<T> source(stack, request.in_layers, const_cast<T*>(request.in));
  const Layers<T> target(stack, request.out_layers, request.out);

  const Index total = batch * stack.layers();
  const bool copied = source.interleaved() || target.interleaved();
  const Index slab = copied ? std::min(kSlab, total) : total;
  const Scratch<T> slabs(slab * (source.pitch() + target.pitch()));
  T *source_slab = slabs.data(), *target_slab = source_slab + slab * source.pitch();
  for (Index first = 0; first < total; first += slab) {
    const Index count = std::min(slab, total - first);
    source.template copy<true>(first, count, source_slab);
    const auto item = [&](Index i) {
      const Samples<T> from = source.samples(first + i, first, source_slab, !forward);
      const Samples<T> to = target.samples(first + i, first, target_slab, forward);
      return forward ? Item<T>{from, to} : Item<T>{to, from};
    };
    run(count, std::cref(item));
    target.template copy<false>(first, count, target_slab);
  }
}

template void project_layers(const Stack&, const TransformRequest<float>&,
                             const std::function<void(Index, const Items<float>&)>&);
template void project_layers(const Stack&, const TransformRequest<double>&,
                             const std::function<void(Index, const Items<double>&)>&);

}  // namespace kplane::cpu
