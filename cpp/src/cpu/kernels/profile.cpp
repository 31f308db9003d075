#include "cpu/profile.hpp"

#include <cstring>

#include "cpu/kernels/bundle.hpp"
#include "support/integers.hpp"

namespace kplane::cpu {
namespace {

using namespace KPLANE_ISA;
using math::Shape;

constexpr Index kStretch = 128;

template <Shape shape, bool kSquared, bool kSlopes, class T>
[[gnu::flatten]] void apply_formula(const math::Profile<T>& shared, const T* input, Index count,
                                    T* values, T* slopes) {
  const math::Profile<T> profile = shared;  // a copy, which the stores cannot alias
  Index i = 0;
  const auto sweep = [&]<int kCount>() KPLANE_INLINE_LAMBDA {
    using B = Bundle<T, kCount>;
    for (; i + kCount * kLanes<T> <= count; i += kCount * kLanes<T>) {
      const B x = B::load(input + i);
      const auto jet =
          math::guarded_form<shape>(profile, kSquared ? sqrt(x) : x, kSquared ? x : x * x);
      jet.value.store(values + i);
      if constexpr (kSlopes) jet.slope.store(slopes + i);
    }
  };
  sweep.template operator()<4>();
  sweep.template operator()<1>();
}

template <Shape shape, class T>
void apply_closed_form(const math::Profile<T>& profile, bool squared, const T* input, Index count,
                       T* values, T* slopes) {
  const auto apply =
      squared
          ? (slopes ? apply_formula<shape, true, true, T> : apply_formula<shape, true, false, T>)
          : (slopes ? apply_formula<shape, false, true, T> : apply_formula<shape, false, false, T>);
  apply(profile, input, count, values, slopes);
}

/// Copying whole pieces side by side, for the compiler to transpose, beats a gather for each term.
template <class T>
void look_up(const T* pieces, const int* piece, const T* local, Index count, T* __restrict out) {
  constexpr int kTerms = math::Table<T>::kTerms;
  alignas(64) T terms[kStretch * kTerms];
  for (Index i = 0; i < count; ++i) {
    std::memcpy(terms + i * kTerms, pieces + piece[i] * kTerms, kTerms * sizeof(T));
  }
  for (Index i = 0; i < count; ++i) out[i] = math::piece_value(terms + i * kTerms, local[i]);
}

template <class T>
void apply_table(const math::Profile<T>& profile, bool squared, const T* input, Index count,
                 T* values, T* slopes) {
  const math::Table<T> table = profile.values;
  for (Index first = 0; first < count; first += kStretch) {
    const Index size = count - first < kStretch ? count - first : kStretch;
    alignas(64) int piece[kStretch];
    alignas(64) T local[kStretch];
    for (Index i = 0; i < size; i += kLanes<T>) {
      const auto x = Batch<T>::load_aligned(input + first + i);
      (squared ? xsimd::sqrt(x) : x).store_aligned(local + i);
    }
    for (Index i = 0; i < size; ++i) {
      const math::TablePlace<T> place = math::locate(table, local[i]);
      piece[i] = place.piece;
      local[i] = place.local;
    }
    look_up(table.pieces, piece, local, size, values + first);
    if (slopes) look_up(profile.slopes.pieces, piece, local, size, slopes + first);
  }
}

}  // namespace

template <Isa isa, class T>
void profile_kernel(const math::Profile<T>& profile, bool squared, const T* input, Index count,
                    T* values, T* slopes) {
  // In the order of Shape.
  constexpr decltype(&apply_table<T>) kApply[] = {
      apply_closed_form<Shape::odd_power, T>, apply_closed_form<Shape::even_log, T>,
      apply_closed_form<Shape::power, T>, apply_closed_form<Shape::matern, T>, apply_table<T>};
  kApply[int(profile.shape)](profile, squared, input, count, values, slopes);
}

template <Isa isa, class T>
void green_kernel(const math::Profile<T>& profile, T constant, bool derivative, const T* radii,
                  Index count, T* out) {
  for (Index first = 0; first < count; first += kStretch) {
    const Index size = count - first < kStretch ? count - first : kStretch;
    const T* r = radii + first;
    alignas(64) T values[kStretch] = {}, slopes[kStretch];
    for (Index i = 0; i < size; ++i) values[i] = r[i] < 0 ? -r[i] : r[i] + 0;
    profile_kernel<isa>(profile, false, values, round_up(size, kLanes<T>), values,
                        derivative ? slopes : nullptr);
    if (derivative) {
      for (Index i = 0; i < size; ++i) values[i] = math::radial_derivative(r[i], slopes[i]);
    }
    for (Index i = 0; i < size; ++i) out[first + i] = constant * values[i];
  }
}

template void profile_kernel<kIsa>(const math::Profile<float>&, bool, const float*, Index, float*,
                                   float*);
template void profile_kernel<kIsa>(const math::Profile<double>&, bool, const double*, Index,
                                   double*, double*);
template void green_kernel<kIsa>(const math::Profile<float>&, float, bool, const float*, Index,
                                 float*);
template void green_kernel<kIsa>(const math::Profile<double>&, double, bool, const double*, Index,
                                 double*);

}  // namespace kplane::cpu
