#include <cstdint>

#include "cpu/direct_kernel.hpp"
#include "cpu/kernels/vectors.hpp"
#include "math/direct.hpp"
#include "math/slice.hpp"
#include "support/memory.hpp"

namespace kplane::cpu {
namespace {

using namespace KPLANE_ISA;

template <class T>
using Ints = Vec<std::int32_t, kLanes<T>>;

/// Integers as wide as T, which permutations and masks take.
template <class T>
using Picks = decltype(Vec<T>{} < Vec<T>{});

template <class T>
KPLANE_INLINE Vec<T> lane_numbers() {
  Vec<T> numbers;
  for (int i = 0; i < kLanes<T>; ++i) numbers[i] = T(i);
  return numbers;
}

template <class V>
KPLANE_INLINE V at_least(V value, V least) {
  return value > least ? value : least;
}

template <class V>
KPLANE_INLINE V at_most(V value, V most) {
  return value < most ? value : most;
}

KPLANE_INLINE Index floor_of(double x) { return Index(x) - (double(Index(x)) > x); }

/// window[picks], for picks within kRegisters registers. Others wrap round.
template <int kRegisters, class T>
KPLANE_INLINE Vec<T> permute(const T* window, Picks<T> picks) {
#ifdef __clang__
  Vec<T> values;
  for (int i = 0; i < kLanes<T>; ++i) values[i] = window[picks[i] & (kRegisters * kLanes<T> - 1)];
  return values;
#else
  if constexpr (kRegisters == 1) return __builtin_shuffle(load<Vec<T>>(window), picks);
  return __builtin_shuffle(load<Vec<T>>(window), load<Vec<T>>(window + kLanes<T>), picks);
#endif
}

/// A register's samples lie close together in the source, so loading that window and permuting it
/// beats a gather. With kRegisters = 0, the window and the taps may be of any size.
template <class T, int kRegisters>
class Resampler {
  using V = Vec<T>;
  static constexpr Index kWidth = kLanes<T>;
  static constexpr double kLongestStep = 8;

 public:
  explicit Resampler(const Resampling<T>& job)
      : job_(job),
        reach_(job.sharpness < 1 ? 1 / job.sharpness : 1),
        taps_(-floor_of(1e-9 - 2 * reach_)),
        lowest_(job.step < 0 ? job.step * (kWidth - 1) : 0),
        span_(job.step < 0 ? -lowest_ : job.step * (kWidth - 1)),
        spread_((job.step < 0 ? T(kWidth - 1) - lane_numbers<T>() : lane_numbers<T>()) *
                T(job.step < 0 ? -job.step : job.step)) {}

  void run() const {
    const double inverse = math::inverse_step(job_.step), radius = 1 / job_.sharpness;
    for (Index line = 0; line < job_.count; ++line) {
      const double start = job_.starts[line];
      math::Run run{0, double(job_.target_size)};
      math::clip(run, start, inverse, -radius, double(job_.source_size - 1) + radius);
      if (run.begin >= run.end) continue;
      const Index begin = -floor_of(-run.begin), end = -floor_of(-run.end);
      const T* source = job_.source + line * job_.source_pitch;
      T* target = job_.target + line * job_.target_pitch;
      if (kRegisters == 0 && span_ > kLongestStep * kWidth) {
        for (Index j = begin; j < end; ++j)
          target[j] += one_sample(source, start + job_.step * double(j));
      } else if (begin < end) {
        add_line(source, start + lowest_ + 1 - reach_, target, begin, end);
      }
    }
  }

 private:
  void add_line(const T* source, double start, T* target, Index begin, Index end) const {
    const auto add_part = [&](Index j) {
      const V numbers = lane_numbers<T>(), sums = samples(source, start + job_.step * double(j));
      const V wanted = ((numbers >= T(begin - j)) & (numbers < T(end - j))) ? sums : V{};
      const Index room = job_.target_size - j;
      store_first(target + j, load_first(target + j, room) + wanted, room);
    };
    Index j = begin - begin % kWidth;
    add_part(j);
    j += kWidth;
    for (double place = start + job_.step * double(j); j + kWidth <= end;
         j += kWidth, place += job_.step * kWidth)
      store(target + j, load<V>(target + j) + samples(source, place));
    if (j < end) add_part(j);
  }

  /// `place` is one past where the lowest lane's reach begins.
  V samples(const T* source, double place) const {
    constexpr double kBias = 2 * Resampling<T>::kSlack;  // so that truncation rounds down
    const Index first = kRegisters ? Index(place + kBias) - Index(kBias) : floor_of(place);
    const V local = spread_ + T(place - double(first));
    Ints<T> cells = __builtin_convertvector(local, Ints<T>);
    if constexpr (kRegisters == 1) cells = at_most(cells, Ints<T>{} + int(kWidth - 1));
    const V fraction = local - __builtin_convertvector(cells, V);
    const auto picks = __builtin_convertvector(cells, Picks<T>);
    const T sharpness = T(job_.sharpness);
    source += first;
    if constexpr (kRegisters > 0) {
      return permute<kRegisters>(source, picks) * at_least(1 - sharpness * fraction, V{}) +
             permute<kRegisters>(source + 1, picks) *
                 at_least(1 - sharpness + sharpness * fraction, V{});
    }
    V sums{};
    for (Index tap = 0; tap < taps_; ++tap) {
      V values = permute<2>(source + tap, picks);
      for (int from = 2 * kWidth; from <= span_ + 1; from += 2 * kWidth)
        values = picks >= from ? permute<2>(source + tap + from, picks) : values;
      const V distance = sharpness * (fraction + T(reach_ - 1 - double(tap)));
      sums += values * at_least(1 - at_least(distance, -distance), V{});
    }
    return sums;
  }

  T one_sample(const T* source, double place) const {
    T sum = 0;
    for (Index n = floor_of(place + 1 - reach_), end = n + taps_; n < end; ++n)
      sum += source[n] * math::tent(T(job_.sharpness * (place - double(n))));
    return sum;
  }

  const Resampling<T> job_;
  const double reach_;  // of a tent, and at least 1
  const Index taps_;
  const double lowest_, span_;  // of the lanes' places, from the first lane's
  const V spread_;
};

/// Stretches of a line go through three stages: places, the corners of their cells, and weights.
/// Only the second is scalar.
template <class T, int kRank>
class Crosser {
  using V = Vec<T>;
  static constexpr Index kWidth = kLanes<T>, kStretch = 64;

 public:
  explicit Crosser(const Crossing<T>& job)
      : job_(job),
        rank_(kRank ? kRank : job.rank),
        rows_(Index{1} << (rank_ - 1)),
        corners_(static_cast<T*>(thread_scratch(2 * rows_ * kStretch * sizeof(T)))) {
    offsets_[0] = 0;
    for (Index a = 0, count = 1; a < rank() - 1; ++a, count *= 2) {
      for (Index row = 0; row < count; ++row)
        offsets_[count + row] = offsets_[row] + job.strides[a];
    }
  }

  [[gnu::flatten]] void run(Direction direction) {
    for (Index first = job_.begin; first < job_.end; first += kStretch) {
      const Index count = job_.end - first < kStretch ? job_.end - first : kStretch;
      place(first, count);
      direction == Direction::forward ? gather(job_.line + first, count)
                                      : scatter(job_.line + first, count);
    }
  }

 private:
  int rank() const { return kRank ? kRank : rank_; }
  Index rows() const { return kRank ? (Index{1} << kRank) / 2 : rows_; }

  /// A row's pairs lie side by side: the two corners along the last axis of each sample.
  T* pairs(Index row, Index i) const { return corners_ + 2 * (row * kStretch + i); }

  void place(Index first, Index count) {
    for (int a = 0; a < rank(); ++a) {
      const double step = job_.step[a], start = job_.start[a] + step * double(first);
      const auto origin = int(start), last = int(job_.shape[a] - 2), stride = int(job_.strides[a]);
      const V low = V{} - T(origin), high = V{} + T(last + 1 - origin);
      for (Index i = 0; i < count; i += kWidth) {
        const V local = at_most(
            at_least(T(start - origin + step * double(i)) + T(step) * lane_numbers<T>(), low),
            high);
        Ints<T> cells = __builtin_convertvector(local, Ints<T>);
        cells += __builtin_convertvector(__builtin_convertvector(cells, V) > local, Ints<T>);
        cells = at_most(cells, Ints<T>{} + (last - origin));
        store(&fractions_[a][i], at_most(local - __builtin_convertvector(cells, V), V{} + 1));
        store(&cells_[i], (cells + origin) * stride + (a ? load<Ints<T>>(&cells_[i]) : Ints<T>{}));
      }
    }
  }

  void gather(T* line, Index count) const {
    const Index whole = (count + kWidth - 1) / kWidth * kWidth;
    for (Index row = 0; row < rows(); ++row) {
      const T* slice = job_.slice + offsets_[row];
      T* out = pairs(row, 0);
#pragma GCC unroll 4
      for (Index i = 0; i < whole; ++i) std::memcpy(out + 2 * i, slice + cells_[i], 2 * sizeof(T));
    }
    const auto blend = [](V low, V high, V fraction) {
      return low * (1 - fraction) + high * fraction;
    };
    for (Index i = 0; i < count; i += kWidth) {
      V values[kRank ? 1U << kRank : 128];
      for (Index row = 0; row < rows(); ++row) {
        V low = load<V>(pairs(row, i)), high = load<V>(pairs(row, i) + kWidth);
        separate(low, high);
        values[row] = blend(low, high, load<V>(&fractions_[rank() - 1][i]));
      }
      for (Index a = rank() - 2, half = rows() / 2; a >= 0; --a, half /= 2) {
        for (Index row = 0; row < half; ++row)
          values[row] = blend(values[row], values[half + row], load<V>(&fractions_[a][i]));
      }
      store_first(line + i, load_first(line + i, count - i) + job_.scale * values[0], count - i);
    }
  }

  void scatter(const T* line, Index count) const {
    const auto split = [](V& low, V& high, V fraction) {
      high = low * fraction, low *= 1 - fraction;
    };
    for (Index i = 0; i < count; i += kWidth) {
      V values[kRank ? 1U << kRank : 128];
      values[0] = job_.scale * load_first(line + i, count - i);
      for (Index a = 0, half = 1; a < rank() - 1; ++a, half *= 2) {
        for (Index row = 0; row < half; ++row)
          split(values[row], values[half + row], load<V>(&fractions_[a][i]));
      }
      for (Index row = 0; row < rows(); ++row) {
        V high;
        split(values[row], high, load<V>(&fractions_[rank() - 1][i]));
        interleave(values[row], high);
        store(pairs(row, i), values[row]), store(pairs(row, i) + kWidth, high);
      }
    }
    // Neighbours' cells overlap, and a load must wait for such a store. So they are kept apart.
    constexpr Index kApart = 8;
    using Pair = Vec<T, 2>;
    for (Index first = 0; first < kApart; ++first) {
      for (Index i = first; i < count; i += kApart) {
        T* cell = job_.slice + cells_[i];
        for (Index row = 0; row < rows(); ++row)
          store(cell + offsets_[row], load<Pair>(cell + offsets_[row]) + load<Pair>(pairs(row, i)));
      }
    }
  }

  const Crossing<T>& job_;
  const int rank_;
  const Index rows_;
  T* const corners_;
  Index offsets_[kRank ? 1U << kRank : 128];
  alignas(64) std::int32_t cells_[kStretch];
  alignas(64) T fractions_[kRank ? kRank : kMaxDim][kStretch];
};

}  // namespace

template <Isa isa, class T>
[[gnu::flatten]] void resample_lines(const Resampling<T>& job) {
  const double length = job.step < 0 ? -job.step : job.step;
  if (job.sharpness < 1 - 1e-10 || length > 2) return Resampler<T, 0>(job).run();
  length <= 1 ? Resampler<T, 1>(job).run() : Resampler<T, 2>(job).run();
}

template <Isa isa, class T>
void cross_slice(Direction direction, const Crossing<T>& job) {
  job.rank == 2 ? Crosser<T, 2>(job).run(direction) : Crosser<T, 0>(job).run(direction);
}

template void resample_lines<kIsa>(const Resampling<float>&);
template void resample_lines<kIsa>(const Resampling<double>&);
template void cross_slice<kIsa>(Direction, const Crossing<float>&);
template void cross_slice<kIsa>(Direction, const Crossing<double>&);

}  // namespace kplane::cpu
