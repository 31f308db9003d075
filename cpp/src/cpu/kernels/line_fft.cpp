#include "cpu/line_fft.hpp"

#include "cpu/kernels/line_group.hpp"
#include "cpu/kernels/register_fft.hpp"
#include "cpu/parallel.hpp"
#include "support/integers.hpp"
#include "support/memory.hpp"

namespace kplane::cpu {
namespace {

using namespace KPLANE_ISA;

/// A position in a periodic array that steps forward.
struct Cursor {
  Index slot;
  Index period;

  KPLANE_INLINE Index next() {
    const Index current = slot;
    slot = slot + 1 == period ? 0 : slot + 1;
    return current;
  }
};

/// kParts is 1 for real samples and 2 for complex ones. A real FFT leaves its line as
/// Re X[0], Re X[1], Im X[1], Re X[2], Im X[2] …, without the parts that are always zero.
template <class T, int kParts>
class PocketLineFft final : public LineFft<T> {
  using Sample = Entry<T, kParts>;
  using Complex = Entry<T, 2>;
  using Plan =
      std::conditional_t<kParts == 1, pocketfft::detail::rfftp<T>, pocketfft::detail::cfftp<T>>;
  using Element = std::conditional_t<kParts == 1, Vec<T>, pocketfft::detail::cmplx<Vec<T>>>;

 public:
  explicit PocketLineFft(Index period) : period_(period), plan_(period) {}

  void run(LineOperation operation, const LinePass<T>& pass, Index begin,
           Index end) const override {
    // The odd gap keeps the arrays out of each other's cache sets.
    const Index pitch = period_ + 5;
    Index most = kParts == 1 && !pass.adjacent ? kScratchBytes / (pitch * sizeof(Sample)) - 1 : 1;
    most = most < 1 ? 1 : most < kMostGroups ? most : kMostGroups;
    auto* scratch = static_cast<Sample*>(thread_scratch((most + 1) * pitch * sizeof(Sample)));
    fft_spare = scratch + most * pitch;

    for (Index next = begin; next < end;) {
      Group groups[kMostGroups];
      Index count = 0;
      for (; count < most && next < end; next += groups[count++].lines) {
        start_group(groups[count], pass, next, end, scratch + count * pitch);
      }
      if (operation != LineOperation::synthesize) {
        in_bursts(groups, count, *pass.axis, [&](Group& group, Index from, Index to) {
          read_samples(group, *pass.axis, pass.factors, from, to);
        });
      }
      for (Index g = 0; g < count; ++g) compute(operation, pass, groups[g]);
      if (operation != LineOperation::analyze) {
        const FftAxis& axis = pass.out_axis ? *pass.out_axis : *pass.axis;
        in_bursts(groups, count, axis, [&](Group& group, Index from, Index to) {
          write_samples(group, axis, pass.factors, from, to);
        });
      }
    }
  }

 private:
  static constexpr Index kMostGroups = kRowBurst / sizeof(Vec<T>);
  static constexpr Index kStretch = 512;
  static constexpr Index kScratchBytes = 700'000;

  /// The lines that fill the lanes, and the array that they are transformed in.
  struct Group {
    LineGroup<const T> in;
    LineGroup<T> out;
    Index first;
    Index lines;
    Sample* line;
    Index slot;  // in `line`, of the next sample to move
  };

  static void start_group(Group& group, const LinePass<T>& pass, Index first, Index end,
                          Sample* line) {
    const PerAxis<Index> index = unravel(first, pass.shape, pass.dims);
    Index lines = kLanes<T>;
    const auto limit = [&](Index most) { lines = most < lines ? most : lines; };
    limit(end - first);
    if (!pass.adjacent || pass.response.across_views)
      limit(pass.shape[pass.dims - 1] - index[pass.dims - 1]);
    if (pass.response_lines) {
      limit(pass.response_lines - first % pass.response_lines);
      limit(kResponseBlock - first % pass.response_lines % kResponseBlock);
    }
    group.in.locate(pass.in, pass, index, int(lines));
    group.out.locate(pass.out, pass, index, int(lines));
    group.first = first, group.lines = lines, group.line = line;
  }

  /// Moves the samples of several groups a few rows at a time, while those rows are in cache.
  template <class Move>
  void in_bursts(Group* groups, Index count, const FftAxis& axis, const Move& move) const {
    for (Index g = 0; g < count; ++g) groups[g].slot = wrap(-axis.origin, period_);
    in_steps(axis.samples, count > 1 ? 8 : kStretch, [&](Index from, Index to) {
      for (Index g = 0; g < count; ++g) move(groups[g], from, to);
    });
  }

  /// A line across a fresh array touches every page of it, which can take seconds.
  template <class Move>
  KPLANE_INLINE static void in_steps(Index count, Index step, const Move& move) {
    for (Index from = 0; from < count; from += step) {
      if (from > 0 && from % kStretch == 0) look_for_interruption();
      move(from, from + step < count ? from + step : count);
    }
  }

  void compute(LineOperation operation, const LinePass<T>& pass, const Group& group) const {
    if (operation == LineOperation::synthesize) {
      read_frequencies(group.in, *pass.axis, group.line);
    } else {
      pad(group.line, *pass.axis);
      transform(group.line, true);
      if (operation == LineOperation::analyze)
        return write_frequencies(group.line, *pass.axis, group.out);
      multiply(group, pass);
    }
    transform(group.line, false);
    unpad(group.line, pass.out_axis ? *pass.out_axis : *pass.axis);
  }

  [[gnu::noinline]] void transform(Sample* line, bool forward) const {
    plan_.exec(reinterpret_cast<Element*>(line), T(1), forward);
  }

  void read_samples(Group& group, const FftAxis& axis, const T* factors, Index from,
                    Index to) const {
    Cursor cursor{group.slot, axis.period};
    group.in.template read<kParts>(from, to, [&, line = group.line](Index i, const Sample& sample) {
      line[cursor.next()] = sample * (factors ? factors[i] : T(1));
    });
    group.slot = cursor.slot;
  }

  void write_samples(Group& group, const FftAxis& axis, const T* factors, Index from,
                     Index to) const {
    Cursor cursor{group.slot, axis.period};
    group.out.template write<kParts>(from, to, [&, line = group.line](Index i) {
      return line[cursor.next()] * (factors ? factors[i] : T(1));
    });
    group.slot = cursor.slot;
  }

  Cursor cursor_at(Index position) const { return {wrap(position, period_), period_}; }

  void pad(Sample* line, const FftAxis axis) const {
    const Sample first = line[wrap(-axis.origin, period_)];
    Cursor cursor = cursor_at(axis.samples - 1 - axis.origin);
    const Sample last = line[cursor.next()];
    for (Index i = 0; i < axis.after; ++i) line[cursor.next()] = last;
    const Index zeros = period_ - axis.samples - axis.before - axis.after;
    for (Index i = 0; i < zeros; ++i) line[cursor.next()] = Sample{};
    for (Index i = 0; i < axis.before; ++i) line[cursor.next()] = first;
  }

  /// The transpose of `pad`.
  void unpad(Sample* line, const FftAxis axis) const {
    const auto collect = [&](Index edge, Index from, Index count) {
      Sample sum{};
      for (Cursor cursor = cursor_at(from - axis.origin); count > 0; --count)
        sum += line[cursor.next()];
      line[wrap(edge - axis.origin, period_)] += sum;
    };
    if (axis.before) collect(0, -axis.before, axis.before);
    if (axis.after) collect(axis.samples - 1, axis.samples, axis.after);
  }

  void write_frequencies(const Sample* line, const FftAxis axis, const LineGroup<T>& out) const {
    Cursor cursor = cursor_at(axis.first);
    const auto frequency = [&, period = period_](Index) -> Complex {
      [[maybe_unused]] const Index k = cursor.next(), n = period;
      if constexpr (kParts == 2) {
        return line[k];
      } else {
        if (k == 0 || 2 * k == n) return {{line[k ? n - 1 : 0].part[0], Vec<T>{}}};
        if (2 * k < n) return {{line[2 * k - 1].part[0], line[2 * k].part[0]}};
        return {{line[2 * (n - k) - 1].part[0], -line[2 * (n - k)].part[0]}};
      }
    };
    in_steps(axis.count, kStretch,
             [&](Index from, Index to) { out.template write<2>(from, to, frequency); });
  }

  void read_frequencies(const LineGroup<const T>& in, const FftAxis axis, Sample* line) const {
    Cursor cursor = cursor_at(axis.first);
    if constexpr (kParts == 2) {
      in.template read<2>(0, axis.count, [&, n = period_](Index i, Complex value) {
        Complex& slot = line[cursor.next()];
        if (i >= n) value += slot;
        slot = value;
      });
      for (Index i = axis.count; i < period_; ++i) line[cursor.next()] = Sample{};
    } else {
      std::memset(static_cast<void*>(line), 0, period_ * sizeof(Sample));
      in.template read<2>(0, axis.count, [&, n = period_](Index, const Complex& value) {
        const Index k = cursor.next();
        if (k == 0 || 2 * k == n) {
          line[k ? n - 1 : 0].part[0] += value.part[0];
        } else {  // the inverse FFT counts each of these twice
          Sample* pair = line + 2 * (2 * k < n ? k : n - k) - 1;
          pair[0].part[0] += T(0.5) * value.part[0];
          pair[1].part[0] += T(2 * k < n ? 0.5 : -0.5) * value.part[1];
        }
      });
    }
  }

  void multiply(const Group& group, const LinePass<T>& pass) const {
    const Index n = period_, lines = group.lines;
    const auto [values, gains, directions, across_views] = pass.response;
    Sample* line = group.line;
    if constexpr (kParts == 2) {
      if (across_views) {
        const Index views = pass.shape[pass.dims - 1];
        const T* own = gains + group.first % views;
        Index entry = response_entry(group.first / views, 0, n);
        for (Index k = 0; k < n; ++k, entry += kResponseBlock)
          line[k] =
              line[k] * (values[entry] * load<Vec<T>>(own + directions[entry] * kResponseBlock));
        return;
      }
      Index entry = response_entry(group.first % pass.response_lines, 0, n);
      for (Index k = 0; k < n; ++k, entry += kResponseBlock) {
        Vec<T> factor = load_first(values + entry, lines);
        if (gains) factor *= look_up(gains, directions + entry);
        line[k] = line[k] * factor;
      }
    } else {
      for (Index i = 0; i < n; ++i) {
        const Index k = (i + 1) / 2;
        line[i] = line[i] * (k == 0 || 2 * k == n ? values[k] : values[k] / 2);
      }
    }
  }

  Index period_;
  Plan plan_;
};

}  // namespace

template <Isa isa, class T>
LineFft<T>* new_line_fft(Index period, bool real) {
  if (real) return new PocketLineFft<T, 1>(period);
  return new PocketLineFft<T, 2>(period);
}

template LineFft<float>* new_line_fft<kIsa, float>(Index, bool);
template LineFft<double>* new_line_fft<kIsa, double>(Index, bool);

}  // namespace kplane::cpu
