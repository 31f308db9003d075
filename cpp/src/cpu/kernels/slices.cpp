#include "cpu/slices.hpp"

#include <bit>
#include <new>

#include "cpu/kernels/stencils.hpp"
#include "cpu/parallel.hpp"
#include "math/slice.hpp"
#include "support/integers.hpp"
#include "support/memory.hpp"

namespace kplane::cpu {
namespace {

using namespace KPLANE_ISA;

struct Box {
  double low[kMaxDim];
  double high[kMaxDim];
};

/// The lines of one view.
struct ViewLines {
  int dim;
  int rank;
  const double* steps;
  const double* inverses;
  math::Run whole;

  template <class T>
  ViewLines(const Slices<T>& slices, Index view)
      : dim(slices.plan.dim),
        rank(slices.plan.rank),
        steps(slices.plan.steps.data() + view * rank * dim),
        inverses(slices.tiling.inverses.data() + view * dim) {
    const FftAxis& axis = slices.plan.view.axes[rank - 1];
    whole = {double(axis.first), double(axis.first + axis.count)};
  }

  const double* step() const { return steps + (rank - 1) * dim; }

  /// The points of a line that lie in a box, and the line's point with last index 0. Every caller
  /// must round alike, or a point could fall in two boxes or in none: so there is one copy of this.
#ifndef __clang__
  [[gnu::noclone]]
#endif
  [[gnu::noinline]] math::Run clip(const Index* frequencies, const Box& box, double* base) const {
    math::Run run = whole;
    for (int j = 0; j < dim; ++j) {
      double sum = 0;
      for (int a = 0; a < rank - 1; ++a) sum += double(frequencies[a]) * steps[a * dim + j];
      base[j] = sum;
      math::clip(run, sum, inverses[j], box.low[j], box.high[j]);
    }
    if (run.begin >= run.end) return {whole.begin, whole.begin};
    return {__builtin_ceil(run.begin), __builtin_ceil(run.end)};
  }
};

/// Finds the points in one tile and passes them through the stencils, a block at a time.
template <class T>
class TileWorker {
 public:
  TileWorker(Direction direction, T* spectrum, const Slices<T>& slices, Index tile, Group group)
      : stencils_(slices.plan.gridding, slices.plan.grid.strides),
        direction_(direction),
        spectrum_(spectrum),
        slices_(slices),
        plan_(slices.plan),
        group_(group),
        cold_(slices.tiling.all.size() > 1) {
    const Tiling& tiling = slices.tiling;
    const PerAxis<Index> index = unravel(tile, tiling.counts, plan_.dim);
    for (int j = 0; j < plan_.dim; ++j) {
      const double* edge = tiling.edges[j].data() + index[j] + (j ? 0 : tiling.counts[0]);
      boxes_[0].low[j] = edge[0], boxes_[0].high[j] = edge[1];
      boxes_[1].low[j] = -edge[1], boxes_[1].high[j] = -edge[0];
      centre_[j] = (edge[0] + edge[1]) / 2;
      radius_[j] = (edge[1] - edge[0]) / 2 + 1e-5 * plan_.band[j] + 0.01;
      shift_[j] =
          math::tap_shift(plan_.gridding.taps(j).window.width) - double(plan_.grid.axes[j].first);
    }
  }

  void run() {
    for (Index first = slices_.begin; first < slices_.end; first += kLanes<float>) {
      for (std::uint64_t near = near_views(first); near; near &= near - 1) {
        const Index view = first + std::countr_zero(near);
        if (view < slices_.end) visit(view);
      }
    }
    flush();
  }

 private:
  /// Consecutive points of a line, at `target` in the slices.
  struct Piece {
    T* target;
    int count;
    bool mirrored;
  };

  /// A bit for each view from `first` on, clear if the plane through the tile's centre's residual
  /// separates the slice from the tile.
  std::uint64_t near_views(Index first) const {
    using V = Batch<float>;
    const int dim = plan_.dim;
    const Index pitch = plan_.views + Tiling::kPadding;
    const float* basis = slices_.tiling.bases.data() + first;
    V residual[kMaxDim];
    for (int j = 0; j < dim; ++j) residual[j] = float(centre_[j]);
    for (int a = 0; a < plan_.rank; ++a, basis += dim * pitch) {
      V along(0);
      for (int j = 0; j < dim; ++j) along += V::load_unaligned(basis + j * pitch) * residual[j];
      for (int j = 0; j < dim; ++j) residual[j] -= along * V::load_unaligned(basis + j * pitch);
    }
    V gap(0);
    for (int j = 0; j < dim; ++j) gap += abs(residual[j]) * (abs(residual[j]) - float(radius_[j]));
    return (!(gap > 0)).mask();
  }

  void visit(Index view) {
    const int dim = plan_.dim, outer = plan_.rank - 1;
    const double* duals = slices_.tiling.duals.data() + view * plan_.rank * dim;
    double middle[kMaxDim], reach[kMaxDim];
    for (int a = 0; a < outer; ++a) {
      middle[a] = reach[a] = 0;
      for (int j = 0; j < dim; ++j) {
        middle[a] += duals[a * dim + j] * centre_[j];
        reach[a] += __builtin_fabs(duals[a * dim + j]) * radius_[j];
      }
    }
    const ViewLines lines(slices_, view);
    T* slice = slices_.values + 2 * (view - slices_.begin) * plan_.view.size;
    for (const bool mirrored : {false, true}) {
      Index low[kMaxDim], high[kMaxDim], k[kMaxDim];
      bool any = true;
      for (int a = 0; a < outer; ++a) {
        const FftAxis& axis = plan_.view.axes[a];
        const double first = double(axis.first), last = double(axis.first + axis.count - 1);
        const double centre = mirrored ? -middle[a] : middle[a];
        // Written so that NaN gives the whole axis.
        const double from = centre - reach[a] > first ? centre - reach[a] : first;
        const double to = centre + reach[a] < last ? centre + reach[a] : last;
        any = any && from <= to;
        if (any) k[a] = low[a] = Index(__builtin_ceil(from)), high[a] = Index(__builtin_floor(to));
        any = any && low[a] <= high[a];
      }
      while (any) {
        add_line(lines, k, mirrored, slice);
        int a = outer - 1;
        for (; a >= 0 && ++k[a] > high[a]; --a) k[a] = low[a];
        any = a >= 0;
      }
    }
  }

  KPLANE_INLINE void add_line(const ViewLines& lines, const Index* frequencies, bool mirrored,
                              T* slice) {
    double base[kMaxDim];
    math::Run run = lines.clip(frequencies, boxes_[mirrored], base);
    if (run.begin >= run.end) return;
    Index offset = Index(run.begin - lines.whole.begin);
    for (int a = 0; a < lines.rank - 1; ++a) {
      offset += (frequencies[a] - plan_.view.axes[a].first) * plan_.view.strides[a];
    }
    T* target = slice + 2 * offset;
    const double sign = mirrored ? -1 : 1;
    static constexpr double kRamp[] = {0, 1, 2, 3, 4, 5, 6, 7};
    while (run.begin < run.end) {
      const int used = points_, room = kBlockPoints - used;
      const int count = run.end - run.begin < room ? int(run.end - run.begin) : room;
      for (int i = 0; i < count; i += kLanes<double>) {
        __builtin_prefetch(target + 2 * i);
        const Vec<double> k = load<Vec<double>>(kRamp) + (run.begin + i);
        for (int j = 0; j < lines.dim; ++j) {
          store(stencils_.positions[j] + used + i,
                (k * lines.step()[j] + base[j]) * sign + shift_[j]);
        }
      }
      pieces_[piece_count_++] = {target, count, mirrored};
      points_ += count, target += 2 * count, run.begin += count;
      if (points_ == kBlockPoints) flush();
    }
  }

  void flush() {
    if (points_ == 0) return;
    if (cold_ && points_ == kBlockPoints) fetch_tile();
    stencils_.prepare(points_);
    for (Index member = 0; member < group_.members; ++member) {
      T* spectrum = spectrum_ + member * group_.spectrum_stride;
      if (direction_ == Direction::forward) {
        stencils_.gather(spectrum);
        exchange<true>(member * group_.slices_stride);
      } else {
        exchange<false>(member * group_.slices_stride);
        stencils_.spread(spectrum);
      }
    }
    points_ = piece_count_ = 0;
    look_for_interruption();
  }

  /// Memory serves a tile far faster in order than in the order that points happen to touch it.
  void fetch_tile() {
    cold_ = false;
    const int last = plan_.dim - 1;
    PerAxis<Index> extents{}, index{};
    const T* corner = spectrum_;
    for (int j = 0; j <= last; ++j) {
      corner += 2 * Index(boxes_[0].low[j] + shift_[j]) * plan_.grid.strides[j];
      extents[j] =
          Index(boxes_[0].high[j] - boxes_[0].low[j]) + plan_.gridding.taps(j).window.width;
    }
    do {
      const T* row = corner + 2 * offset_of(index, plan_.grid.strides, last);
      for (Index i = 0; i < 2 * extents[last] + Index(32 / sizeof(T)); i += 64 / sizeof(T))
        __builtin_prefetch(row + i, 0, 2);
    } while (advance(index, extents, last));
  }

  /// Copies between the block's values and the slices, and conjugates the mirrored points.
  template <bool kToSlices>
  void exchange(Index offset) {
    static constexpr T kSigns[2][2] = {{1, 1}, {1, -1}};
    T* values = stencils_.values;
    for (int i = 0; i < piece_count_; ++i) {
      const Piece piece = pieces_[i];
      const auto signs = repeat_pair<Vec<T>>(kSigns[piece.mirrored]);
      T* slice = piece.target + offset;
      for (int at = 0, total = 2 * piece.count; at < total; at += kLanes<T>) {
        if constexpr (kToSlices) {
          store_first(slice + at, load<Vec<T>>(values + at) * signs, total - at);
        } else {
          store(values + at, load_first(slice + at, total - at) * signs);
        }
      }
      values += 2 * piece.count;
    }
  }

  Stencils<T, 2> stencils_;
  Direction direction_;
  T* spectrum_;
  const Slices<T>& slices_;
  const SlicePlan<T>& plan_;
  Group group_;
  bool cold_;
  Box boxes_[2];  // the tile and its mirror image
  double centre_[kMaxDim];
  double radius_[kMaxDim];
  double shift_[kMaxDim];
  Piece pieces_[kBlockPoints];
  int piece_count_ = 0;
  int points_ = 0;
};

struct Phase {
  double re;
  double im;

  static Phase of(double angle) { return {__builtin_cos(angle), __builtin_sin(angle)}; }
  Phase operator*(Phase other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
};

/// Writes factors[i] · exp(i angle (first + i)), and up to a register more. The recurrences run in
/// double precision, so that errors do not build up.
template <class T>
void write_phases(double angle, const FftAxis& axis, const T* factors, T* table) {
  constexpr int kPairs = kLanes<T> / 2;
  const Phase step = Phase::of(angle);
  Phase leap{1, 0};
  T powers[kLanes<T>];
  for (int i = 0; i < kPairs; ++i, leap = leap * step) {
    powers[2 * i] = T(leap.re), powers[2 * i + 1] = T(leap.im);
  }
  const auto fine = load<Vec<T>>(powers);
  Phase coarse{1, 0};
  for (Index i = 0; i < axis.count; i += kPairs, coarse = coarse * leap) {
    if (i % 256 == 0 && axis.first + i != 0) coarse = Phase::of(angle * double(axis.first + i));
    const T pair[2] = {T(coarse.re), T(coarse.im)};
    Vec<T> sizes = load_first(factors + i, axis.count - i);
    sizes = shuffle(sizes, sizes, [](int lane) { return lane / 2; });
    store(table + 2 * i, complex_product<T>(fine, repeat_pair<Vec<T>>(pair)) * sizes);
  }
}

}  // namespace

template <Isa isa, class T>
void slice_tile(Direction direction, T* spectrum, const Slices<T>& slices, Index tile,
                Group group) {
  (new (thread_scratch(sizeof(TileWorker<T>)))
       TileWorker<T>(direction, spectrum, slices, tile, group))
      ->run();
}

template <Isa isa, class T>
void modulate(const Slices<T>& slices, const FftLayout& layout, const Modulation<T>& modulation) {
  const SlicePlan<T>& plan = slices.plan;
  const int outer = plan.rank - 1;
  Box band;
  for (int j = 0; j < plan.dim; ++j) band.low[j] = -plan.band[j], band.high[j] = plan.band[j];
  PerAxis<Index> counts{};
  Index pitch = 0;
  for (int a = 0; a <= outer; ++a) {
    counts[a] = layout.axes[a].count;
    if (2 * counts[a] + kLanes<T> > pitch) pitch = 2 * counts[a] + kLanes<T>;
  }
  auto* tables = static_cast<T*>(thread_scratch(plan.rank * pitch * sizeof(T)));

  for (Index view = slices.begin; view < slices.end; ++view) {
    for (int a = 0; a <= outer; ++a) {
      write_phases(modulation.turn * plan.phases.data()[view * plan.rank + a], layout.axes[a],
                   modulation.factors[a].data(), tables + a * pitch);
    }
    const ViewLines lines(slices, view);
    const double scale =
        modulation.scale * (modulation.view_weights ? modulation.view_weights[view] : 1);
    PerAxis<Index> index{};
    do {
      Phase factor{scale, 0};
      Index k[kMaxDim];
      for (int a = 0; a < outer; ++a) {
        k[a] = layout.axes[a].first + index[a];
        factor =
            factor * Phase{tables[a * pitch + 2 * index[a]], tables[a * pitch + 2 * index[a] + 1]};
      }
      double base[kMaxDim];
      const math::Run run = lines.clip(k, band, base);
      const Index from = 2 * Index(run.begin - lines.whole.begin),
                  to = 2 * Index(run.end - lines.whole.begin);
      T* line = slices.values +
                2 * ((view - slices.begin) * layout.size + offset_of(index, layout.strides, outer));
      const T pair[2] = {T(factor.re), T(factor.im)};
      const auto common = repeat_pair<Vec<T>>(pair);
      const T* table = tables + outer * pitch;
      for (Index at = 0; at < from; at += kLanes<T>) store_first(line + at, Vec<T>{}, from - at);
      for (Index at = from; at < to; at += kLanes<T>) {
        const Vec<T> phase = complex_product<T>(load<Vec<T>>(table + at), common);
        store_first(line + at, complex_product<T>(load_first(line + at, to - at), phase), to - at);
      }
      if (const T* gains = plan.multiplier.data()) {
        for (int a = 0; a < outer; ++a)
          gains += (k[a] < 0 ? -k[a] : k[a]) * plan.multiplier_strides[a];
        for (Index i = from / 2; i < to / 2; ++i) {
          const T gain = gains[i];
          line[2 * i] *= gain, line[2 * i + 1] *= gain;
        }
      }
      for (Index at = to, end = 2 * counts[outer]; at < end; at += kLanes<T>) {
        store_first(line + at, Vec<T>{}, end - at);
      }
    } while (advance(index, counts, outer));
  }
}

template void slice_tile<kIsa>(Direction, float*, const Slices<float>&, Index, Group);
template void slice_tile<kIsa>(Direction, double*, const Slices<double>&, Index, Group);
template void modulate<kIsa>(const Slices<float>&, const FftLayout&, const Modulation<float>&);
template void modulate<kIsa>(const Slices<double>&, const FftLayout&, const Modulation<double>&);

}  // namespace kplane::cpu
