// Forward, a task owns part of the views, and transposed it owns part of the volume. So no two
// write to one place, and sums have the same order on any number of threads.

#include "cpu/direct_projector.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "cpu/direct_kernel.hpp"
#include "cpu/parallel.hpp"
#include "math/slice.hpp"
#include "support/workspace.hpp"

namespace kplane::cpu {
namespace {

/// One group of views against the slices of one volume.
template <class T>
struct Pass {
  const Geometry& geometry;
  math::DirectViews maps;
  const SliceLayout& layout;
  std::span<const Index> group;
  T* slices;
  Samples<T> views;
  Index first_view;  // which `views` starts with

  T* samples_of(Index view) const { return views.from(view - first_view).data; }

  /// Along chosen axis a of the slice with this index, where the view's first sample lies.
  double origin(Index view, int a, const PerAxis<Index>& index) const {
    double place = maps.constant(view, a);
    for (int j = 0; j < layout.stepped; ++j)
      place += maps.grid(view, a, layout.order[j]) * double(index[j]);
    return place;
  }

  PerAxis<Index> slice_index(Index slice) const {
    return unravel(slice, layout.extents, std::max(layout.stepped, 1));
  }
};

/// At rank 1, slices and views are lines. A tile of slices stays in cache while views go by.
template <class T>
class LineSweep : Pass<T> {
  using Pass<T>::geometry, Pass<T>::maps, Pass<T>::layout, Pass<T>::group, Pass<T>::slices;
  static constexpr Index kMostLines = 256;

 public:
  explicit LineSweep(const Pass<T>& pass) : Pass<T>(pass) {}

  void forward() const {
    const Index tile = tile_lines(Index{1} << 17), pitch = round_up(samples_, 16);
    const Index block =
        std::min<Index>(std::max(std::ssize(group) / 16, ceil_div(30000, layout.size())), 16);
    parallel_blocks(std::ssize(group), block, [&](Index begin, Index end) {
      T* sums = static_cast<T*>(thread_scratch(pitch * sizeof(T)));
      for (Index i = begin; i < end; ++i) std::fill_n(this->samples_of(group[i]), samples_, 0);
      for (Index first = 0; first < layout.count; first += tile) {
        for (Index i = begin; i < end; ++i)
          add_tile(group[i], first, std::min(tile, layout.count - first), sums);
        look_for_interruption();
      }
    });
  }

  void transposed() const {
    double bluntest = 1;
    for (Index view : group) bluntest = std::min(bluntest, std::abs(maps.detector(view, 0, 0)));
    const Index lead = Resampling<T>::border(bluntest) + Resampling<T>::kSlack;
    const Index pitch = samples_ + Resampling<T>::border(bluntest);
    const Index chunk = std::clamp<Index>((Index{1} << 18) / pitch, 1, std::ssize(group));
    const Index size = chunk * pitch + 2 * lead, tile = tile_lines(Index{1} << 15);
    const Scratch<T> scratch(size);
    std::fill_n(scratch.data(), size, 0);
    T* const lines = scratch.data() + lead;
    for (Index first = 0; first < std::ssize(group); first += chunk) {
      const auto some = group.subspan(first, std::min(chunk, std::ssize(group) - first));
      for (Index i = 0; i < std::ssize(some); ++i) {
        const T *view = this->samples_of(some[i]), scale = T(maps.scales[some[i]]);
        for (Index n = 0; n < samples_; ++n) lines[i * pitch + n] = scale * view[n];
      }
      parallel_blocks(layout.count, tile, [&](Index begin, Index end) {
        for (Index i = 0; i < std::ssize(some); ++i) {
          const double step = maps.detector(some[i], 0, 0);
          const auto starts = origins(some[i], begin, end - begin, -1 / step);
          resample({lines + i * pitch, samples_, 0, slices + begin * layout.pitch, layout.shape[0],
                    layout.pitch, starts.data(), end - begin, 1 / step, std::abs(step)});
        }
      });
    }
  }

 private:
  Index tile_lines(Index bytes) const {
    return std::clamp<Index>(
        std::min(bytes / Index{sizeof(T)} / layout.pitch, std::max<Index>(layout.count / 4, 16)), 1,
        kMostLines);
  }

  std::array<double, kMostLines> origins(Index view, Index first, Index count,
                                         double factor) const {
    std::array<double, kMostLines> places;
    const int last = std::max(layout.stepped - 1, 0);
    const double slope = factor * maps.grid(view, 0, layout.order[last]);
    for (Index i = 0; i < count;) {
      const PerAxis<Index> index = this->slice_index(first + i);
      const double start = factor * this->origin(view, 0, index);
      const auto run = int(std::min(count - i, layout.extents[last] - index[last]));
      for (int k = 0; k < run; ++k) places[i++] = start + slope * k;
    }
    return places;
  }

  /// Summing each tile apart keeps the rounding of long sums small.
  void add_tile(Index view, Index first, Index count, T* sums) const {
    std::fill_n(sums, samples_, 0);
    const auto starts = origins(view, first, count, 1);
    resample({slices + first * layout.pitch, layout.shape[0], layout.pitch, sums, samples_, 0,
              starts.data(), count, maps.detector(view, 0, 0), 1});
    T* out = this->samples_of(view);
    const T scale = T(maps.scales[view]);
    for (Index n = 0; n < samples_; ++n) out[n] += scale * sums[n];
  }

  static void resample(const Resampling<T>& job) {
    dispatch([&](auto isa) { resample_lines<isa>(job); });
  }

  const Index samples_ = geometry.detector_shape[0];
};

/// Above rank 1, each line of a view crosses each slice.
template <class T>
class SliceSweep : Pass<T> {
  using Pass<T>::geometry, Pass<T>::maps, Pass<T>::layout, Pass<T>::group, Pass<T>::slices,
      Pass<T>::views;

 public:
  explicit SliceSweep(const Pass<T>& pass) : Pass<T>(pass) {}

  void forward() const {
    const Index block = std::min(ceil_div(8192, length_), lines_), blocks = ceil_div(lines_, block);
    parallel_for(std::ssize(group) * blocks, [&](Index task) {
      const Index view = group[task / blocks], begin = task % blocks * block,
                  end = std::min(lines_, begin + block);
      for (Index line = begin; line < end; ++line)
        std::fill_n(line_at(view, unravel(line, geometry.detector_shape, last_)), length_, 0);
      for (Index slice = 0; slice < layout.count; ++slice) {
        cross(Direction::forward, view, slice, begin, end, 0, layout.shape[0] - 1);
        look_for_interruption();
      }
    });
  }

  /// Few slices are cut into slabs. A slab writes a little past its ends, so the odd ones wait for
  /// the even ones.
  void transposed() const {
    const Index cells = layout.shape[0] - 1;
    const Index thickness =
        layout.count >= 32 ? cells : std::max<Index>(ceil_div(cells * layout.count, 64), 8);
    const Index slabs = ceil_div(cells, thickness);
    for (Index parity = 0; parity < 2; ++parity) {
      const Index own = (slabs + 1 - parity) / 2;
      parallel_for(layout.count * own, [&](Index task) {
        const Index low = (2 * (task % own) + parity) * thickness;
        for (Index view : group) {
          cross(Direction::transposed, view, task / own, 0, lines_, low,
                std::min(cells, low + thickness));
          look_for_interruption();
        }
      });
    }
  }

 private:
  T* line_at(Index view, const PerAxis<Index>& index) const {
    return this->samples_of(view) + offset_of(index, views.strides, last_);
  }

  /// Takes the samples of some lines that lie from `low` to `high` along the slice's first axis.
  void cross(Direction direction, Index view, Index slice, Index begin, Index end, Index low,
             Index high) const {
    Crossing<T> job{layout.rank,
                    slices + slice * layout.pitch,
                    layout.shape,
                    layout.strides,
                    {},
                    {},
                    nullptr,
                    0,
                    0,
                    T(maps.scales[view])};
    PerAxis<double> origin{}, inverse{};
    const PerAxis<Index> slice_index = this->slice_index(slice);
    for (int a = 0; a <= last_; ++a) {
      origin[a] = 1 + this->origin(view, a, slice_index);
      job.step[a] = maps.detector(view, a, last_);
      inverse[a] = math::inverse_step(job.step[a]);
    }
    PerAxis<Index> index = unravel(begin, geometry.detector_shape, last_);
    for (Index line = begin; line < end; ++line, advance(index, geometry.detector_shape, last_)) {
      math::Run run{0, double(length_)};
      for (int a = 0; a <= last_; ++a) {
        job.start[a] = origin[a];
        for (int b = 0; b < last_; ++b)
          job.start[a] += maps.detector(view, a, b) * double(index[b]);
        math::clip(run, job.start[a], inverse[a], a ? 0 : double(low),
                   double(a ? layout.shape[a] - 1 : high));
      }
      if (run.begin >= run.end) continue;
      job.begin = Index(std::ceil(run.begin)), job.end = Index(std::ceil(run.end));
      job.line = line_at(view, index);
      dispatch([&](auto isa) { cross_slice<isa>(direction, job); });
    }
  }

  const int last_ = layout.rank - 1;
  const Index length_ = geometry.detector_shape[last_],
              lines_ = product(geometry.detector_shape, last_);
};

}  // namespace

template <class T>
DirectProjector<T>::DirectProjector(const Geometry& geometry)
    : geometry_(geometry), plan_(geometry) {
  plan_.require_range<T>();
  std::map<std::vector<int>, std::vector<Index>> by_axes;
  for (Index p = 0; p < geometry.views; ++p) {
    const int* order = plan_.views().order(p);
    by_axes[{order, order + geometry.dim}].push_back(p);
  }
  for (auto& [order, views] : by_axes) {
    groups_.push_back({SliceLayout(geometry, order.data()), std::move(views)});
    work_size_ = std::max(work_size_, groups_.back().layout.size());
  }
  require_memory(double(work_size_) * sizeof(T), "a copy of the volume");
}

template <class T>
void DirectProjector<T>::run(Direction direction, Transform::ViewRange range, Index count,
                             const Items<T>& item) const {
  const auto task = [&](Index i, Index /*end*/) { run_one(direction, range, item(i)); };
  // Only small problems get a copy of their volume for each thread.
  if (work_size_ < Index{1} << 22)
    return share_out(count, 1, work_size_ * geometry_.views > Index{1} << 22, task);
  for (Index i = 0; i < count; ++i) task(i, i + 1);
}

template <class T>
void DirectProjector<T>::run_one(Direction direction, Transform::ViewRange range,
                                 const Item<T>& item) const {
  const Scratch<T> scratch(work_size_);
  T* slices = scratch.data() + SliceLayout::kMargin;
  bool adds = false;
  for (const auto& [layout, all] : groups_) {
    const std::span views(std::ranges::lower_bound(all, range.first),
                          std::ranges::lower_bound(all, range.first + range.count));
    if (views.empty()) continue;
    const Pass<T> pass{geometry_, plan_.views(), layout, views, slices, item.views, range.first};
    if (direction == Direction::forward) {
      layout.pack(item.volume, slices);
      geometry_.rank == 1 ? LineSweep<T>(pass).forward() : SliceSweep<T>(pass).forward();
    } else {
      fill_with_zeros(scratch.data(), layout.size());
      geometry_.rank == 1 ? LineSweep<T>(pass).transposed() : SliceSweep<T>(pass).transposed();
      layout.unpack(slices, item.volume, std::exchange(adds, true));
    }
  }
}

template class DirectProjector<float>;
template class DirectProjector<double>;

}  // namespace kplane::cpu
