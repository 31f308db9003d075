// Interpolation of a gridded array at a block of points, and its transpose.
//
// The taps along the last axis are adjacent in memory, so they are read as one row of registers.
// The weights of the outer axes are computed with a point in each lane, and broadcast.
#pragma once

#include <bit>

#include "cpu/kernels/vectors.hpp"
#include "transform/gridding.hpp"

namespace kplane::cpu::KPLANE_ISA {

constexpr int kBlockPoints = 256;

/// kParts is 1 for a real array and 2 for a complex one.
template <class T, int kParts>
class alignas(64) Stencils {
  static constexpr int kPitch = kBlockPoints + kLanes<float>;
  static constexpr int kRowValues = kMaxTaps<T> * kParts;

 public:
  /// The points, in cells from the array's first, plus math::tap_shift. Whole registers may be
  /// stored from any point on.
  double positions[kMaxDim][kPitch];
  /// What `gather` writes and `spread` reads.
  T values[kPitch * kParts];

  /// `strides` count the array's entries. Its rows must have room for `padded_taps`.
  Stencils(const Gridding<T>& gridding, const PerAxis<Index>& strides)
      : dims_(gridding.dims),
        width_(gridding.outer.window.width),
        outer_terms_(gridding.outer.terms),
        row_terms_(gridding.last.terms),
        outer_coefficients_(gridding.outer.coefficients.data()) {
    for (int j = 0; j < dims_; ++j) strides_[j] = strides[j] * kParts;
    const T* coefficients = gridding.last.coefficients.data();
    for (int i = 0; i < row_terms_ * kRowValues; ++i)
      row_coefficients_[i] = coefficients[i / kParts];
    choose_row<4>(gridding.last.window.width);
  }

  /// Computes the weights of the first `count` positions.
  void prepare(int count) {
    count_ = count;
    const int padded = (count + kLanes<T> - 1) / kLanes<T> * kLanes<T>;
    // Doubles near this have steps of 1, so a sum's bits hold its offset, which needs no
    // conversion.
    constexpr double kIntegers = 0x1.8p52;
    constexpr auto kBits = std::bit_cast<Index>(kIntegers);
    double offsets[kPitch];
    for (int j = 0; j < dims_; ++j) {
      store(positions[j] + count, Vec<double>{});
      store(positions[j] + count + kLanes<double>, Vec<double>{});
      const double stride = double(strides_[j]);
      for (int i = 0; i < padded; i += kLanes<double>) {
        const auto position = Batch<double>::load_aligned(positions[j] + i);
        const auto cell = xsimd::floor(position);
        const auto earlier =
            j ? Batch<double>::load_unaligned(offsets + i) : Batch<double>(kIntegers);
        (earlier + cell * stride).store_unaligned(offsets + i);
        const auto variable = Vec<double>(math::tap_variable(position - cell).data);
        store(variables_ + i, __builtin_convertvector(variable, Vec<T, kLanes<double>>));
      }
      if (j < dims_ - 1) weigh_outer(outer_[j], padded);
    }
    for (int i = 0; i < padded; i += kLanes<double>)
      store(offsets_ + i, load<Vec<Index, kLanes<double>>>(offsets + i) - kBits);
    (this->*weigh_rows_)();
  }

  void gather(const T* array) { gather_(*this, array); }
  void spread(T* array) const { spread_(*this, array); }

 private:
  /// The registers that hold `kTaps` entries.
  template <int kTaps>
  struct RowShape {
    static constexpr int kValues = kTaps * kParts;
    static constexpr int kWidth = kValues <= 4 && kLanes<T> >= 4   ? 4
                                  : kValues <= 8 && kLanes<T> >= 8 ? 8
                                                                   : kLanes<T>;
    static constexpr int kCount = (kValues + kWidth - 1) / kWidth;
  };

  template <int kWidth, int kCount>
  struct Row {
    using V = Vec<T, kWidth>;
    static constexpr int kSize = kCount, kStep = kWidth;
    V part[kCount];

    KPLANE_INLINE static Row at(const T* source) {
      Row row;
#pragma GCC unroll 16
      for (int v = 0; v < kCount; ++v) row.part[v] = load<V>(source + v * kWidth);
      return row;
    }
    KPLANE_INLINE void put(T* target) const {
#pragma GCC unroll 16
      for (int v = 0; v < kCount; ++v) store(target + v * kWidth, part[v]);
    }
    template <class Factor>
    KPLANE_INLINE Row operator*(Factor factor) const {
      Row row;
#pragma GCC unroll 16
      for (int v = 0; v < kCount; ++v) row.part[v] = part[v] * factor;
      return row;
    }
    KPLANE_INLINE Row operator+(const Row& other) const {
      Row row;
#pragma GCC unroll 16
      for (int v = 0; v < kCount; ++v) row.part[v] = part[v] + other.part[v];
      return row;
    }
  };

  template <int kTaps>
  using RowOf = Row<RowShape<kTaps>::kWidth, RowShape<kTaps>::kCount>;

  template <int kTaps>
  void choose_row(int width) {
    if constexpr (kTaps < kMaxTaps<T>) {
      if (width > kTaps) return choose_row<kTaps + (kTaps < 8 ? 2 : 4)>(width);
    }
    weigh_rows_ = &Stencils::weigh_rows<RowOf<kTaps>>;
    if (dims_ == 1) return use<kTaps, 0, 0>();
    if (dims_ == 2) return choose_width<kTaps, 1>();
    if (dims_ == 3) return choose_width<kTaps, 2>();
    choose_width<kTaps, kAnyDepth>();
  }

  /// Loops over the outer taps are unrolled for the widths that usually go with such a row.
  template <int kTaps, int kDepth, int kWidth = (kTaps < 8 ? 3 : kTaps - 4)>
  void choose_width() {
    if constexpr (kParts == 1 || kWidth > kTaps + 1 || kWidth > (kDepth == kAnyDepth ? 5 : 7)) {
      use<kTaps, kDepth, 0>();
    } else {
      width_ == kWidth ? use<kTaps, kDepth, kWidth>() : choose_width<kTaps, kDepth, kWidth + 1>();
    }
  }

  template <int kTaps, int kDepth, int kWidth>
  void use() {
    using R = RowOf<kTaps>;
    gather_ = &Stencils::gather_points<R, kDepth, kWidth>;
    if constexpr (kParts == 2) {
      // Most 64-byte stores straddle two cache lines. In double precision, 32-byte ones are faster
      // in the plane, and wherever they leave out padding.
      constexpr bool kHalve = sizeof(T) == 8 && R::kStep == 8 && (kDepth < 2 || kTaps % 4 != 0);
      using Added = std::conditional_t<kHalve, Row<4, kTaps / 2>, R>;
      spread_ = &Stencils::spread_points<R, Added, kDepth, kWidth>;
    }
  }

  /// Four polynomials at a time hide the latency of Horner's rule.
  template <class V>
  struct Four {
    V part[4];
    template <class Term>
    KPLANE_INLINE Four operator+(Term term) const {
      return {{part[0] + term, part[1] + term, part[2] + term, part[3] + term}};
    }
    template <class Variable>
    KPLANE_INLINE Four operator*(const Variable* z) const {
      return {{part[0] * z[0], part[1] * z[1], part[2] * z[2], part[3] * z[3]}};
    }
  };

  void weigh_outer(T (*weights)[kPitch], int padded) const {
    for (int i = 0, terms = outer_terms_, width = width_; i < padded; i += 4 * kLanes<T>) {
      Vec<T> z[4];
      for (int q = 0; q < 4; ++q) z[q] = load<Vec<T>>(variables_ + i + q * kLanes<T>);
      for (int tap = 0; tap < width; ++tap) {
        const auto four =
            math::tap_weight<Four<Vec<T>>>(outer_coefficients_ + tap, terms, kMaxTaps<T>, z);
        for (int q = 0; q < 4; ++q) store(weights[tap] + i + q * kLanes<T>, four.part[q]);
      }
    }
  }

  template <class R>
  void weigh_rows() {
    using V = typename R::V;
    const int count = count_, terms = row_terms_;
    for (int v = 0; v < R::kSize; ++v) {
      const auto* coefficients = reinterpret_cast<const V*>(row_coefficients_) + v;
      for (int i = 0; i < count; i += 4) {
        const auto four =
            math::tap_weight<Four<V>>(coefficients, terms, kRowValues / R::kStep, variables_ + i);
        for (int q = 0; q < 4; ++q) store(row_weights<R>(i + q) + v * R::kStep, four.part[q]);
      }
    }
  }

  template <class R>
  KPLANE_INLINE T* row_weights(int point) const {
    return const_cast<T*>(rows_) + point * R::kSize * R::kStep;
  }

  /// kDepth is the number of outer axes, and kWidth their taps. kAnyDepth and 0 leave them to run
  /// time.
  static constexpr int kAnyDepth = 3;

  /// The weighted sum of the rows over the outer axes from `axis` on.
  template <class R, int kDepth, int kWidth>
  KPLANE_INLINE R sum_rows(const T* corner, int axis, int point) const {
    if constexpr (kDepth == 0) {
      return R::at(corner);
    } else if constexpr (kDepth == kAnyDepth) {
      return sum_deep<R, kWidth>(corner, dims_ - 3, point);
    } else {
      const Index stride = strides_[axis];
      R sum = sum_rows<R, kDepth - 1, kWidth>(corner, axis + 1, point) * outer_[axis][0][point];
      const auto add = [&](int tap) __attribute__((always_inline)) {
        sum = sum + sum_rows<R, kDepth - 1, kWidth>(corner + tap * stride, axis + 1, point) *
                        outer_[axis][tap][point];
      };
      for_taps<kWidth, 1>(add);
      return sum;
    }
  }

  /// The same from the axis that lies `levels` before the last three.
  template <class R, int kWidth>
  R sum_deep(const T* corner, int levels, int point) const {
    const int axis = dims_ - 3 - levels;
    R sum{};
    for (int tap = 0; tap < width_; ++tap, corner += strides_[axis]) {
      const R inner = levels == 1 ? sum_rows<R, 2, kWidth>(corner, axis + 1, point)
                                  : sum_deep<R, kWidth>(corner, levels - 1, point);
      sum = sum + inner * outer_[axis][tap][point];
    }
    return sum;
  }

  /// The transpose of `sum_rows`.
  template <class R, int kDepth, int kWidth>
  KPLANE_INLINE void add_rows(const R& row, T* __restrict corner, int axis, int point) const {
    if constexpr (kDepth == 0) {
      (R::at(corner) + row).put(corner);
    } else if constexpr (kDepth == kAnyDepth) {
      add_deep<R, kWidth>(row, corner, dims_ - 3, point);
    } else {
      const Index stride = strides_[axis];
      for_taps<kWidth, 0>([&](int tap) __attribute__((always_inline)) {
        add_rows<R, kDepth - 1, kWidth>(row * outer_[axis][tap][point], corner + tap * stride,
                                        axis + 1, point);
      });
    }
  }

  template <class R, int kWidth>
  void add_deep(const R& row, T* corner, int levels, int point) const {
    const int axis = dims_ - 3 - levels;
    for (int tap = 0; tap < width_; ++tap, corner += strides_[axis]) {
      const R scaled = row * outer_[axis][tap][point];
      levels == 1 ? add_rows<R, 2, kWidth>(scaled, corner, axis + 1, point)
                  : add_deep<R, kWidth>(scaled, corner, levels - 1, point);
    }
  }

  template <int kWidth, int kFirst, class Visit>
  KPLANE_INLINE void for_taps(const Visit& visit) const {
    if constexpr (kWidth > 0) {
#pragma GCC unroll 8
      for (int tap = kFirst; tap < kWidth; ++tap) visit(tap);
    } else {
      for (int tap = kFirst, width = width_; tap < width; ++tap) visit(tap);
    }
  }

  // These two are static because clang 14 rejects a restricted `this`.
  template <class R, int kDepth, int kWidth>
  static void gather_points(Stencils& __restrict self, const T* array) {
    for (int i = 0, count = self.count_; i < count; ++i) {
      const R sum = self.sum_rows<R, kDepth, kWidth>(array + self.offsets_[i], 0, i);
      const R weights = R::at(self.row_weights<R>(i));
      typename R::V total = sum.part[0] * weights.part[0];
#pragma GCC unroll 16
      for (int v = 1; v < R::kSize; ++v) total += sum.part[v] * weights.part[v];
      store_sum<kParts>(self.values + i * kParts, total);
    }
  }

  template <class R, class Added, int kDepth, int kWidth>
  static void spread_points(const Stencils& __restrict self, T* array) {
    // Neighbours overlap, and a load that overlaps a recent store in part must wait for it.
    constexpr int kApart = kDepth < 2 ? 16 : sizeof(Added) > 32 ? 1 : 32;
    for (int first = 0, count = self.count_; first < kApart; ++first) {
      for (int i = first; i < count; i += kApart) {
        const auto value = repeat_pair<typename Added::V>(self.values + 2 * i);
        self.add_rows<Added, kDepth, kWidth>(Added::at(self.row_weights<R>(i)) * value,
                                             array + self.offsets_[i], 0, i);
      }
    }
  }

  T variables_[kPitch]{};
  T outer_[kMaxDim - 1][kMaxTaps<T>][kPitch];
  alignas(64) T rows_[kPitch * kRowValues];
  alignas(64) T row_coefficients_[kMaxTapTerms * kRowValues];
  Index offsets_[kPitch];
  Index strides_[kMaxDim];
  int dims_;
  int width_;
  int outer_terms_;
  int row_terms_;
  int count_ = 0;
  const T* outer_coefficients_;
  void (Stencils::*weigh_rows_)() = nullptr;
  void (*gather_)(Stencils&, const T*) = nullptr;
  void (*spread_)(const Stencils&, T*) = nullptr;
};

}  // namespace kplane::cpu::KPLANE_ISA
