// The core of a matrix product: a tile of the result that stays in registers, with scalars on the
// left and whole registers on the right.
#pragma once

#include <utility>

#include "cpu/kernels/vectors.hpp"
#include "kplane/runtime.hpp"

// Without this, compilers put a tile's lambdas out of line, and the tile in memory.
#define KPLANE_INLINE_LAMBDA __attribute__((always_inline))

namespace kplane::cpu::KPLANE_ISA {

/// Columns of a full tile, which has six rows and takes three quarters of the registers.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kPanel = 4;
#else
constexpr int kPanel = 2;
#endif

/// Element (i, k) is at data[i · stride + k · step], where the product sums over k.
template <class Element>
struct Operand {
  const Element* data;
  Index stride;
  Index step;

  Operand from(Index i) const { return {data + i * stride, stride, step}; }
};

template <int kCount, class Body>
KPLANE_INLINE void unrolled(const Body& body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>)
      KPLANE_INLINE_LAMBDA { (body(kIndex), ...); }(std::make_integer_sequence<int, kCount>{});
}

template <class T, int kRows, int kColumns>
struct RegisterTile {
  using V = Batch<T>;
  static constexpr int kHeight = kRows, kWidth = kColumns;

  /// Calls body(row, column, that register).
  template <class Body>
  KPLANE_INLINE void each(const Body& body) {
    unrolled<kColumns>([&](int c) KPLANE_INLINE_LAMBDA {
      unrolled<kRows>([&](int r) KPLANE_INLINE_LAMBDA { body(r, c, sums[r][c]); });
    });
  }

  KPLANE_INLINE void clear() {
    each([](int, int, V& sum) KPLANE_INLINE_LAMBDA { sum = V(0); });
  }

  /// sum = update(left, right, sum), for each k below `depth`, which is at least 1.
  template <class Update>
  KPLANE_INLINE void fold(Operand<T> left, Operand<V> right, Index depth, const Update& update) {
    do {
      V columns[kColumns];
      unrolled<kColumns>([&](int c)
                             KPLANE_INLINE_LAMBDA { columns[c] = right.data[c * right.stride]; });
      unrolled<kRows>([&](int r) KPLANE_INLINE_LAMBDA {
        const V scalar(left.data[r * left.stride]);
        unrolled<kColumns>([&](int c) KPLANE_INLINE_LAMBDA {
          sums[r][c] = update(scalar, columns[c], sums[r][c]);
        });
      });
      left.data += left.step;
      right.data += right.step;
    } while (--depth > 0);
  }

  KPLANE_INLINE void add_product(Operand<T> left, Operand<V> right, Index depth) {
    fold(left, right, depth,
         [](V a, V b, V sum) KPLANE_INLINE_LAMBDA { return xsimd::fma(a, b, sum); });
  }

  V sums[kRows][kColumns];
};

/// Covers rows × columns with tiles, and calls body(tile, first row, first column) for each.
/// `columns` is a multiple of kNarrowest.
template <class T, int kNarrowest = 1, class Body>
KPLANE_INLINE void for_each_tile(Index rows, Index columns, const Body& body) {
  const auto sweep_rows = [&]<int kColumns>(Index c) KPLANE_INLINE_LAMBDA {
    Index r = 0;
    const auto take = [&]<int kRows>() KPLANE_INLINE_LAMBDA {
      // Eight rows go as two fours, because a tile of two would wait on its own results.
      for (; r + kRows <= rows && (kRows != 6 || rows - r != 8); r += kRows) {
        RegisterTile<T, kRows, kColumns> tile;
        body(tile, r, c);
      }
    };
    take.template operator()<6>();
    take.template operator()<4>();
    take.template operator()<2>();
    take.template operator()<1>();
  };
  Index c = 0;
  for (; c + kPanel <= columns; c += kPanel) sweep_rows.template operator()<kPanel>(c);
  for (; c < columns; c += kNarrowest) sweep_rows.template operator()<kNarrowest>(c);
}

/// The same where the rows may be few. A tile of under eight registers waits on its own results, so
/// up to three rows beyond a multiple of six go in tiles of four columns.
template <class T, class Body>
KPLANE_INLINE void for_each_thin_tile(Index rows, Index columns, const Body& body) {
  const Index extra = kPanel < 4 && columns % 4 == 0 && rows % 6 <= 3 ? rows % 6 : 0;
  for_each_tile<T>(rows - extra, columns, body);
  const auto take = [&]<int kRows>() KPLANE_INLINE_LAMBDA {
    for (Index c = 0; extra == kRows && c < columns; c += 4) {
      RegisterTile<T, kRows, 4> tile;
      body(tile, rows - kRows, c);
    }
  };
  take.template operator()<1>();
  take.template operator()<2>();
  take.template operator()<3>();
}

}  // namespace kplane::cpu::KPLANE_ISA
