#include "cpu/projector.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/parallel.hpp"
#include "support/workspace.hpp"

namespace kplane::cpu {
namespace {

constexpr Index kSmallestChunk = Index{1} << 20;  // complex numbers
constexpr Index kLargeView = Index{1} << 16;
constexpr Index kMostMembers = 4;

// Problems whose working memory is this small run one to a thread, and share their window weights
// while the group's is. Larger ones run one at a time on all threads.
constexpr double kPrivateBytes = 24e6;
constexpr double kGroupBytes = 3e6;

/// The views are cut into equal chunks whose slices take at most twice the memory of the spectrum.
template <class T>
Index views_per_chunk(const SlicePlan<T>& plan) {
  const Index most = ceil_div(std::max(2 * plan.grid.size, kSmallestChunk), plan.view.size);
  return ceil_div(plan.views, ceil_div(plan.views, most));
}

}  // namespace

template <class T>
Projector<T>::Projector(const Geometry& geometry, double tol)
    : plan_(geometry, tol),
      tiling_(plan_),
      grid_fft_(plan_.grid, plan_.corrections),
      view_fft_(plan_.view),
      chunk_(views_per_chunk(plan_)),
      work_size_(2 * (round_up(plan_.grid.size, 8) + round_up(chunk_ * plan_.view.size, 8))) {
  require_memory(double(work_size_) * sizeof(T), "the padded Fourier grid for this shape");
}

template <class T>
void Projector<T>::run(Direction direction, Index count, const Items<T>& item,
                       const ViewStage<T>& stage) const {
  const double bytes = double(work_size_) * sizeof(T);
  const Index members = std::clamp<Index>(
      std::min(Index(kGroupBytes / bytes), count / available_threads()), 1, kMostMembers);
  const auto task = [&](Index begin, Index end) {
    Item<T> items[kMostMembers];
    for (Index i = begin; i < end; ++i) items[i - begin] = item(i);
    run_group(direction, {items, std::size_t(end - begin)}, stage);
  };
  if (bytes <= kPrivateBytes) return share_out(count, members, bytes > kGroupBytes, task);
  for (Index i = 0; i < count; ++i) task(i, i + 1);
}

template <class T>
void Projector<T>::run_group(Direction direction, std::span<const Item<T>> items,
                             const ViewStage<T>& stage) const {
  const Group group{std::ssize(items), work_size_};
  const Scratch<T> scratch(group.members * work_size_);
  T* spectrum = scratch.data();
  T* values = spectrum + 2 * round_up(plan_.grid.size, 8);
  const bool forward = direction == Direction::forward;

  for (Index i = 0; i < group.members; ++i) {
    T* own = spectrum + i * work_size_;
    if (forward) {
      grid_fft_.analyze(items[i].volume, own, 1);
    } else {
      parallel_blocks(2 * plan_.grid.size, Index{1} << 16, [&](Index begin, Index end) {
        std::memset(own + begin, 0, (end - begin) * sizeof(T));
      });
    }
  }
  const Index last = stage.views.first + stage.views.count;
  for (Index first = stage.views.first; first < last; first += chunk_) {
    const Slices<T> slices{plan_, tiling_, first, std::min(first + chunk_, last), values};
    const auto run_tiles = [&](const std::vector<Index>& tiles) {
      parallel_for(std::ssize(tiles), [&](Index i) {
        dispatch([&](auto isa) { slice_tile<isa>(direction, spectrum, slices, tiles[i], group); });
      });
    };
    if (forward) run_tiles(tiling_.all);
    for (Index i = 0; i < group.members; ++i) {
      exchange_views(direction, {plan_, tiling_, first, slices.end, values + i * work_size_},
                     items[i].views, stage);
    }
    if (!forward) std::ranges::for_each(tiling_.colours, run_tiles);
  }
  for (Index i = 0; i < group.members && !forward; ++i) {
    grid_fft_.synthesize(spectrum + i * work_size_, items[i].volume, 1);
  }
}

/// Takes a few views at a time through all the steps between slice and view, while they are in
/// cache.
template <class T>
void Projector<T>::exchange_views(Direction direction, const Slices<T>& slices,
                                  const Samples<T>& views, const ViewStage<T>& stage) const {
  const bool forward = direction == Direction::forward;
  const Modulation<T> modulation{plan_.series_weights, forward ? 1.0 : -1.0, stage.scale,
                                 stage.weights};
  const auto task = [&](Index begin, Index end) {
    const Index first = slices.begin + begin, count = end - begin;
    const Slices<T> few{plan_, tiling_, first, first + count,
                        slices.values + 2 * begin * plan_.view.size};
    const Samples<T> callers = views.from(first - stage.views.first);
    Samples<T> own = callers;
    Scratch<T> filtered;
    if (stage.filter) {
      own = Samples<T>::dense(nullptr, plan_.view);
      filtered = Scratch<T>(count * own.item_stride);
      own.data = filtered.data();
    }
    if (!forward) {
      if (stage.filter) stage.filter->apply(Direction::forward, callers, own, first, count);
      view_fft_.analyze(own, few.values, count);
    }
    dispatch([&](auto isa) { modulate<isa>(few, plan_.view, modulation); });
    if (forward) {
      view_fft_.synthesize(few.values, own, count);
      if (stage.filter) stage.filter->apply(Direction::transposed, own, callers, first, count);
    }
  };
  share_out(slices.end - slices.begin, view_fft_.items_per_task(), plan_.view.size > kLargeView,
            task);
}

template class Projector<float>;
template class Projector<double>;

}  // namespace kplane::cpu
