// The value type on which the formulas of math/ run: a few registers that go through
// each step together, since one alone would wait on its own results all along a logarithm.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "cpu/kernels/register_tile.hpp"

namespace kplane::cpu::KPLANE_ISA {

template <class T, int kCount>
struct Bundle {
  using V = Batch<T>;

  struct Mask {
    xsimd::batch_bool<T> parts[kCount];

    KPLANE_INLINE friend bool any(const Mask& mask) {
      auto merged = mask.parts[0];
      unrolled<kCount>([&](int k) KPLANE_INLINE_LAMBDA { merged = merged | mask.parts[k]; });
      return xsimd::any(merged);
    }
  };

  Bundle() = default;
  KPLANE_INLINE explicit Bundle(T value) {
    unrolled<kCount>([&](int k) KPLANE_INLINE_LAMBDA { parts[k] = V(value); });
  }

  /// Register k is part(k).
  template <class Result = Bundle, class Part>
  KPLANE_INLINE static Result from(const Part& part) {
    Result result;
    unrolled<kCount>([&](int k) KPLANE_INLINE_LAMBDA { result.parts[k] = part(k); });
    return result;
  }

  KPLANE_INLINE static Bundle load(const T* aligned) {
    return from([&](int k) { return V::load_aligned(aligned + k * kLanes<T>); });
  }

  KPLANE_INLINE void store(T* aligned) const {
    unrolled<kCount>([&](int k) { parts[k].store_aligned(aligned + k * kLanes<T>); });
  }

  KPLANE_INLINE Bundle operator-() const {
    return from([&](int k) { return -parts[k]; });
  }
  KPLANE_INLINE Bundle operator+(const Bundle& other) const {
    return from([&](int k) { return parts[k] + other.parts[k]; });
  }
  KPLANE_INLINE Bundle operator-(const Bundle& other) const {
    return from([&](int k) { return parts[k] - other.parts[k]; });
  }
  KPLANE_INLINE Bundle operator*(const Bundle& other) const {
    return from([&](int k) { return parts[k] * other.parts[k]; });
  }
  KPLANE_INLINE Bundle operator/(const Bundle& other) const {
    return from([&](int k) { return parts[k] / other.parts[k]; });
  }
  KPLANE_INLINE Bundle& operator*=(const Bundle& other) { return *this = *this * other; }
  KPLANE_INLINE Mask operator==(const Bundle& other) const {
    return from<Mask>([&](int k) { return parts[k] == other.parts[k]; });
  }
  KPLANE_INLINE Mask operator>(const Bundle& other) const {
    return from<Mask>([&](int k) { return parts[k] > other.parts[k]; });
  }

  KPLANE_INLINE friend Bundle select(const Mask& mask, const Bundle& yes, const Bundle& no) {
    return from([&](int k) { return xsimd::select(mask.parts[k], yes.parts[k], no.parts[k]); });
  }

  KPLANE_INLINE friend Bundle sqrt(const Bundle& x) {
    return from([&](int k) { return xsimd::sqrt(x.parts[k]); });
  }

  KPLANE_INLINE friend Bundle abs(const Bundle& x) {
    return from([&](int k) { return xsimd::abs(x.parts[k]); });
  }

  V parts[kCount];
};

/// The fields of an IEEE 754 number.
template <class T>
struct Encoding {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr unsigned kMantissa = std::numeric_limits<T>::digits - 1;
  static constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits kOne = std::bit_cast<Bits>(T(1));
  /// From here to twice this, the mantissa counts whole numbers.
  static constexpr T kWhole = T(Bits{1} << kMantissa);

  /// Applies `change` to the bits of each register.
  template <int kCount, class Change>
  KPLANE_INLINE static Bundle<T, kCount> edit(const Bundle<T, kCount>& x, const Change& change) {
    return Bundle<T, kCount>::from([&](int k) {
      return xsimd::bitwise_cast<T>(change(xsimd::bitwise_cast<Bits>(x.parts[k])));
    });
  }
};

template <class T, int kTerms>
struct Series {
  /// Each term is the one before times ratio(its index).
  template <class Ratio>
  consteval Series(double term, Ratio ratio) {
    for (int k = 0; k < kTerms; term *= ratio(++k)) terms[k] = T(term);
  }

  template <class B>
  KPLANE_INLINE B operator()(const B& x) const {
    B sum(terms[kTerms - 1]);
    unrolled<kTerms - 1>([&](int k)
                             KPLANE_INLINE_LAMBDA { sum = sum * x + B(terms[kTerms - 2 - k]); });
    return sum;
  }

  T terms[kTerms]{};
};

/// For x > 0. It is fast because it has no special cases: a subnormal x counts as about the
/// smallest normal number, and infinity or NaN as about the largest.
template <class T, int kCount>
KPLANE_INLINE Bundle<T, kCount> log(const Bundle<T, kCount>& x) {
  using B = Bundle<T, kCount>;
  using E = Encoding<T>;
  using Bits = std::remove_const_t<decltype(E::kOne)>;
  // x = 2^e m with m from √½ to √2, and log m = 2 artanh((m − 1) / (m + 1)).
  constexpr auto kLow = std::bit_cast<Bits>(std::numbers::sqrt2_v<T> / 2);
  constexpr auto kWhole = std::bit_cast<Bits>(E::kWhole);
  constexpr Bits kFraction = (Bits{1} << E::kMantissa) - 1;
  constexpr Series<T, sizeof(T) == 4 ? 5 : 10> kArtanh(
      2, [](int k) { return (2.0 * k - 1) / (2 * k + 1); });
  const B carried = E::edit(x, [](auto bits) { return bits + Bits{E::kOne - kLow}; });
  const B m = E::edit(carried, [](auto bits) { return (bits & Bits{kFraction}) + Bits{kLow}; });
  const B e = E::edit(carried, [](auto bits) { return (bits >> E::kMantissa) | Bits{kWhole}; }) -
              B(E::kWhole + E::kBias);
  const B t = (m - B(1)) / (m + B(1));
  return t * kArtanh(t * t) + e * B(std::numbers::ln2_v<T>);
}

/// Underflows to 0, and overflows to infinity, within a factor of 2 of the normal range.
template <class T, int kCount>
KPLANE_INLINE Bundle<T, kCount> exp(Bundle<T, kCount> x) {
  using B = Bundle<T, kCount>;
  using E = Encoding<T>;
  // x = n log 2 + f. The high part of log 2 is short, so its product with n is exact.
  constexpr T kHigh = T(0.693359375), kLow = T(-2.121944400546905827679e-4);
  constexpr Series<T, sizeof(T) == 4 ? 8 : 13> kTaylor(1, [](int k) { return 1.0 / k; });
  const B lowest(-E::kBias * std::numbers::ln2_v<T>),
      highest((E::kBias + 1) * std::numbers::ln2_v<T>);
  x = select(lowest > x, lowest, select(x > highest, highest, x));
  const B rounder(E::kWhole + E::kBias), biased = x * B(std::numbers::log2e_v<T>) + rounder;
  const B n = biased - rounder;
  return kTaylor(x - n * B(kHigh) - n * B(kLow)) *
         E::edit(biased, [](auto bits) { return bits << E::kMantissa; });
}

/// For turns from 0 to 1. A quarter of the angle from the opposite point needs no reduction.
template <int kCount>
KPLANE_INLINE void on_circle(const Bundle<double, kCount>& turns, Bundle<double, kCount>& x,
                             Bundle<double, kCount>& y) {
  using B = Bundle<double, kCount>;
  constexpr Series<double, 9> kCosine(1, [](int k) { return -1.0 / (2 * k * (2 * k - 1)); });
  constexpr Series<double, 9> kSine(1, [](int k) { return -1.0 / (2 * k * (2 * k + 1)); });
  const B angle = (turns - B(0.5)) * B(std::numbers::pi / 2), square = angle * angle;
  const B sine = angle * kSine(square);
  const B s = B(2) * sine * kCosine(square), c = B(1) - B(2) * sine * sine;
  x = (s - c) * (s + c), y = B(-2) * s * c;
}

}  // namespace kplane::cpu::KPLANE_ISA
