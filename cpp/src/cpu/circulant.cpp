#include "cpu/circulant.hpp"

#include "cpu/parallel.hpp"
#include "math/slice.hpp"

namespace kplane::cpu {
namespace {

FftLayout layout_for(std::span<const Index> shape, std::span<const Index> period) {
  FftLayout layout{.dims = int(shape.size())};
  for (int j = 0; j < layout.dims; ++j)
    layout.axes[j] = {shape[j], period[j], 0, 0, j ? period[j] : period[j] / 2 + 1};
  layout.allot();
  return layout;
}

}  // namespace

template <class T>
Circulant<T>::Circulant(std::span<const Index> shape, std::span<const Index> period,
                        std::span<const T> responses)
    : fft_(layout_for(shape, period)) {
  const FftLayout& layout = fft_.layout();
  const Index length = layout.axes[layout.dims - 1].count, first_count = layout.axes[0].count;
  Index lines = 1;
  double scale = 1;
  for (int j = 0; j < layout.dims; ++j) scale /= double(period[j]), lines *= layout.axes[j].count;
  lines /= length;
  for (const T* given = responses.data(); given != responses.data() + responses.size();) {
    std::vector<T>& values = responses_.emplace_back(
        layout.dims > 1 ? round_up(lines, kResponseBlock) * length : length);
    for (Index line = 0; line < lines; ++line) {
      for (Index k = 0; k < length; ++k) {
        const Index first = layout.dims > 1 ? line / (lines / first_count) : k;
        values[layout.dims > 1 ? response_entry(line, k, length) : k] =
            T(scale * math::series_weight(first, period[0], true)) * *given++;
      }
    }
  }
}

template <class T>
void Circulant<T>::apply(std::span<const T> in, std::span<T> out) const {
  const FftLayout& layout = fft_.layout();
  const auto from = Samples<const T>::dense(in.data(), layout);
  const auto to = Samples<T>::dense(out.data(), layout);
  const WorkspacePool::Lease lease(workspaces_);
  share_out(std::ssize(in) / from.item_stride, 1, true, [&](Index i, Index /*end*/) {
    const Scratch<T> scratch(round_up(2 * layout.size, 16));
    fft_.convolve(from.from(i), {responses_[i % std::ssize(responses_)].data()}, fft_, to.from(i),
                  scratch.data(), 1);
  });
}

template class Circulant<float>;
template class Circulant<double>;

}  // namespace kplane::cpu
