#include "cpu/projector.hpp"

#include <algorithm>
#include <functional>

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
// Above this, one problem has enough work to share out.
constexpr double kDivisibleBytes = 3e6;

/// A small spectrum stays in cache whole, and tiles would only cut its lines short. Its views are
/// shared out in slabs instead, if they have the work to pay for the adjoint's copy for each slab.
template <class T>
Index count_slabs(const SlicePlan<T>& plan) {
  constexpr double kMostBytes = 16e6, kFewest = 4, kMost = 16;
  const auto cells = double(plan.grid.size), views = double(plan.views);
  // What tiles would cost a view, in cells copied: a little for each point, and more for each line.
  const auto points = double(plan.view.size);
  const double saved = 1.5 * points + 200 * points / double(plan.view.axes[plan.rank - 1].count);
  const double slabs =
      std::min({kMost, views, views * saved / cells, kMostBytes / (2 * cells * sizeof(T))});
  return slabs < kFewest ? 1 : slabs < 8 ? 4 : slabs < kMost ? 8 : Index(kMost);
}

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
      slabs_(count_slabs(plan_)),
      tiling_(plan_, slabs_ > 1),
      grid_fft_(plan_.grid, plan_.corrections),
      view_fft_(plan_.view),
      chunk_(slabs_ > 1 ? std::min(view_fft_.items_per_task(), ceil_div(plan_.views, slabs_))
                        : views_per_chunk(plan_)),
      spectrum_size_(2 * round_up(plan_.grid.size, 8)),
      slices_size_(2 * round_up(chunk_ * plan_.view.size, 8)) {
  require_memory(double(spectrum_size_ + slices_size_) * sizeof(T),
                 "the padded Fourier grid for this shape");
}

template <class T>
void Projector<T>::run(Direction direction, Index count, const Items<T>& item,
                       const ViewStage<T>& stage) const {
  const double bytes = double(spectrum_size_ + slices_size_) * sizeof(T);
  const Index spare = direction == Direction::transposed && slabs_ > 1 ? spectrum_size_ : 0;
  const auto fitting = Index(kPrivateBytes / (bytes + double(spare) * sizeof(T)));
  const Index members =
      std::clamp<Index>(std::min(fitting, count / available_threads()), 1, kMostMembers);
  const auto task = [&](Index begin, Index end) {
    Item<T> items[kMostMembers];
    for (Index i = begin; i < end; ++i) items[i - begin] = item(i);
    run_group(direction, {items, std::size_t(end - begin)}, stage);
  };
  const bool even = count % (members * available_threads()) == 0;
  if (bytes <= kPrivateBytes)
    return share_out(count, members, !even && (bytes > kDivisibleBytes || slabs_ > 1), task);
  for (Index i = 0; i < count; ++i) task(i, i + 1);
}

template <class T>
void Projector<T>::run_group(Direction direction, std::span<const Item<T>> items,
                             const ViewStage<T>& stage) const {
  const bool forward = direction == Direction::forward;
  const Index members = std::ssize(items), size = members * spectrum_size_;
  const Index first = stage.views.first, count = stage.views.count;
  const Index slab = forward && slabs_ > 1 ? chunk_ : ceil_div(count, slabs_);
  // A thread on its own adds each slab as it goes, in the same order, and needs only two copies.
  const Index slabs = ceil_div(count, slab), wave = forward || available_threads() > 1 ? slabs : 1;
  const Scratch<T> scratch((forward ? 1 : std::min(slabs, wave + 1)) * size);
  T* spectra = scratch.data();

  for (Index i = 0; i < members && forward; ++i)
    grid_fft_.analyze(items[i].volume, spectra + i * spectrum_size_, 1);
  for (Index done = 0; done < slabs; done += wave) {
    const Index start = done * slab, lowest = done > 0;
    parallel_blocks(std::min(count - start, wave * slab), slab, [&](Index begin, Index end) {
      T* own = spectra + (forward ? 0 : (lowest + begin / slab) * size);
      run_views(direction, items, stage, own, {first + start + begin, end - begin});
    });
    if (forward) return;
    parallel_blocks(lowest + wave > 1 ? size : 0, 4096, [&](Index begin, Index end) {
      for (const T* copy = spectra + size; copy < spectra + (lowest + wave) * size; copy += size)
        std::transform(spectra + begin, spectra + end, copy + begin, spectra + begin, std::plus());
    });
  }
  for (Index i = 0; i < members; ++i)
    grid_fft_.synthesize(spectra + i * spectrum_size_, items[i].volume, 1);
}

template <class T>
void Projector<T>::run_views(Direction direction, std::span<const Item<T>> items,
                             const ViewStage<T>& stage, T* spectra,
                             Transform::ViewRange views) const {
  const bool forward = direction == Direction::forward;
  const Group group{std::ssize(items), spectrum_size_, slices_size_};
  const Scratch<T> values(group.members * slices_size_);
  parallel_blocks(forward ? 0 : group.members * spectrum_size_, Index{1} << 16,
                  [&](Index begin, Index end) { std::fill(spectra + begin, spectra + end, T(0)); });
  const Index last = views.first + views.count;
  for (Index first = views.first; first < last; first += chunk_) {
    const Slices<T> slices{plan_, tiling_, first, std::min(first + chunk_, last), values.data()};
    const auto run_tiles = [&](const std::vector<Index>& tiles) {
      parallel_for(std::ssize(tiles), [&](Index i) {
        dispatch([&](auto isa) { slice_tile<isa>(direction, spectra, slices, tiles[i], group); });
      });
    };
    if (forward) run_tiles(tiling_.all);
    for (Index i = 0; i < group.members; ++i) {
      exchange_views(direction,
                     {plan_, tiling_, first, slices.end, slices.values + i * slices_size_},
                     items[i].views, stage);
    }
    if (!forward) std::ranges::for_each(tiling_.colours, run_tiles);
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
