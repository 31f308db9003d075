// The matrix products of the atom kernel. Each reads or writes a tile: `size` points by a few
// columns, stored column by column, where a column is one row of the frames of one group of atoms.
#pragma once

#include "cpu/atom_kernel.hpp"
#include "cpu/kernels/register_tile.hpp"
#include "support/integers.hpp"

namespace kplane::cpu::KPLANE_ISA {

template <class T>
const Batch<T>* registers(const T* aligned) {
  return reinterpret_cast<const Batch<T>*>(aligned);
}

template <class T>
Batch<T>* registers(T* aligned) {
  return reinterpret_cast<Batch<T>*>(aligned);
}

/// What is stored of a row z of A u − t. Stores bound this stage where `dim` is small, so it makes
/// only one.
enum class Store { projection, magnitude, square, added_square, root_of_sum };

/// Projects the points on row `row` of some groups. A group's column starts `out_stride` after the
/// one before.
template <Store store, class T>
[[gnu::noinline]] void project(const AtomPass<T>& pass, const T* points, Index size, Index group,
                               Index groups, Index row, Batch<T>* out, Index out_stride) {
  using V = Batch<T>;
  const Index dim = pass.dim, rows = pass.rows;
  const Operand<T> left{points, dim, 1};
  const Operand<V> right{registers(pass.frames) + (group * rows + row) * dim, rows * dim, 1};
  const V* offsets = registers(pass.anchors) + group * rows + row;
  for_each_tile<T>(size, groups, [=](auto& tile, Index i, Index g) KPLANE_INLINE_LAMBDA {
    tile.each([&](int, int c, V& z) KPLANE_INLINE_LAMBDA { z = -offsets[(g + c) * rows]; });
    tile.add_product(left.from(i), right.from(g), dim);
    tile.each([&](int r, int c, V z) KPLANE_INLINE_LAMBDA {
      V& stored = (out + (g + c) * out_stride + i)[r];
      if constexpr (store == Store::projection) stored = z;
      if constexpr (store == Store::magnitude) stored = xsimd::abs(z);
      if constexpr (store == Store::square) stored = z * z;
      if constexpr (store == Store::added_square) stored = xsimd::fma(z, z, stored);
      if constexpr (store == Store::root_of_sum) stored = xsimd::sqrt(xsimd::fma(z, z, stored));
    });
  });
}

/// The squared radii, or with `roots` the radii, of atoms with an even number of rows. A tile holds
/// pairs of rows, which halves the stores.
template <class T>
[[gnu::noinline]] void project_pairs(const AtomPass<T>& pass, const T* points, Index size,
                                     Index group, Index groups, bool roots, Batch<T>* out) {
  using V = Batch<T>;
  const Index dim = pass.dim, rows = pass.rows;
  const Operand<T> left{points, dim, 1};
  const Operand<V> right{registers(pass.frames) + group * rows * dim, dim, 1};
  const V* offsets = registers(pass.anchors) + group * rows;
  for_each_tile<T, 2>(
      size, groups * rows, [=]<class Tile>(Tile& tile, Index i, Index column) KPLANE_INLINE_LAMBDA {
        tile.each([&](int, int c, V& z) KPLANE_INLINE_LAMBDA { z = -offsets[column + c]; });
        tile.add_product(left.from(i), right.from(column), dim);
        unrolled<Tile::kWidth / 2>([&](int pair) KPLANE_INLINE_LAMBDA {
          const Index row = (column + 2 * pair) % rows;
          V* stored = out + (column + 2 * pair) / rows * size + i;
          V sums[Tile::kHeight];
          const auto each_point = [](const auto& body)
                                      KPLANE_INLINE_LAMBDA { unrolled<Tile::kHeight>(body); };
          each_point([&](int r) KPLANE_INLINE_LAMBDA {
            const V first = tile.sums[r][2 * pair], second = tile.sums[r][2 * pair + 1];
            sums[r] = xsimd::fma(first, first, second * second);
          });
          if (row > 0) each_point([&](int r) KPLANE_INLINE_LAMBDA { sums[r] += stored[r]; });
          if (roots && row + 2 == rows)
            each_point([&](int r) KPLANE_INLINE_LAMBDA { sums[r] = xsimd::sqrt(sums[r]); });
          each_point([&](int r) KPLANE_INLINE_LAMBDA { stored[r] = sums[r]; });
        });
      });
}

/// The radii of stored projections: magnitudes for one row, and squares for more.
template <class V>
[[gnu::noinline]] void measure_projections(const V* z, Index size, Index groups, Index rows,
                                           V* radii) {
  if (rows == 1) {
#pragma GCC unroll 4
    for (Index i = 0; i < groups * size; ++i) radii[i] = xsimd::abs(z[i]);
    return;
  }
  const auto sum_squares = [&]<int kCount>(Index i) KPLANE_INLINE_LAMBDA {
    V sums[kCount];
    unrolled<kCount>([&](int k) KPLANE_INLINE_LAMBDA { sums[k] = z[i + k] * z[i + k]; });
    for (Index a = 1; a < rows; ++a) {
      const V* row = z + a * size + i;
      unrolled<kCount>([&](int k)
                           KPLANE_INLINE_LAMBDA { sums[k] = xsimd::fma(row[k], row[k], sums[k]); });
    }
    unrolled<kCount>([&](int k) KPLANE_INLINE_LAMBDA { radii[i + k] = sums[k]; });
  };
  for (Index g = 0; g < groups; ++g, z += rows * size, radii += size) {
    Index i = 0;
    for (; i + 6 <= size; i += 6) sum_squares.template operator()<6>(i);
    for (; i < size; ++i) sum_squares.template operator()<1>(i);
  }
}

/// Squared distances to the centres of radial atoms, from differences, which do not cancel.
template <class T>
[[gnu::noinline]] void measure_distances(const AtomPass<T>& pass, const T* points, Index size,
                                         Index group, Index groups, Batch<T>* squares) {
  using V = Batch<T>;
  const Index dim = pass.dim;
  const Operand<T> left{points, dim, 1};
  const Operand<V> right{registers(pass.anchors) + group * dim, dim, 1};
  for_each_tile<T>(size, groups, [=](auto& tile, Index i, Index g) KPLANE_INLINE_LAMBDA {
    tile.clear();
    tile.fold(left.from(i), right.from(g), dim,
              [](V u, V c, V sum) KPLANE_INLINE_LAMBDA { return xsimd::fma(u - c, u - c, sum); });
    tile.each([&](int r, int c, V sum)
                  KPLANE_INLINE_LAMBDA { (squares + (g + c) * size + i)[r] = sum; });
  });
}

/// Sums over k in `count` runs, which start these many elements apart.
struct Runs {
  Index count = 1;
  Index left = 0;
  Index right = 0;
};

/// out[c · out_stride + r] += Σ_k left(r, k) right(c, k).
template <class T>
[[gnu::noinline]] void add_product(Index rows, Index columns, Index depth, Operand<T> left,
                                   Operand<Batch<T>> right, Batch<T>* out, Index out_stride,
                                   Runs runs = {}) {
  using V = Batch<T>;
  const auto add = [=](auto& tile, Index row, Index column) KPLANE_INLINE_LAMBDA {
    tile.clear();
    auto a = left.from(row);
    auto b = right.from(column);
    Index remaining = runs.count;
    do {
      tile.add_product(a, b, depth);
      a.data += runs.left;
      b.data += runs.right;
    } while (--remaining > 0);
    V* corner = out + column * out_stride + row;
    tile.each([&](int r, int c, V sum) KPLANE_INLINE_LAMBDA { corner[c * out_stride + r] += sum; });
  };
  for_each_thin_tile<T>(rows, columns, add);
}

/// How many columns of registers hold a tile's sums over atoms. Those of a narrow factor stay
/// spread over the lanes until the last atom.
template <class T>
Index sum_columns(const AtomFactor<T>& factor) {
  return is_wide(factor.width) ? ceil_div(factor.width, kLanes<T>) : factor.width;
}

template <int kColumns, class V>
KPLANE_INLINE void add_narrow(const V* tile, Index size, const V* factor, Index width, V* sums) {
  for (Index j = 0; j < width; ++j, sums += size) {
    V entries[kColumns];
    unrolled<kColumns>([&](int c) KPLANE_INLINE_LAMBDA { entries[c] = factor[c * width + j]; });
#pragma GCC unroll 2
    for (Index i = 0; i < size; ++i) {
      V sum = sums[i];
      unrolled<kColumns>([&](int c) KPLANE_INLINE_LAMBDA {
        sum = xsimd::fma(tile[c * size + i], entries[c], sum);
      });
      sums[i] = sum;
    }
  }
}

/// Adds a tile times the rows of `factor` that belong to its columns, which start at `first`.
template <class T>
[[gnu::noinline]] void add_over_atoms(const Batch<T>* tile, Index size, Index first, Index columns,
                                      AtomFactor<T> factor, Batch<T>* sums) {
  constexpr Index kWidth = kLanes<T>;
  const Index width = sum_columns(factor);
  if (is_wide(factor.width)) {
    return add_product<T>(size, width, kWidth, {reinterpret_cast<const T*>(tile), kWidth, 1},
                          {registers(factor.data) + first * kWidth * width, 1, width}, sums, size,
                          {columns, size * kWidth, kWidth * width});
  }
  const Batch<T>* entries = registers(factor.data) + first * width;
  Index c = 0;
  for (; c + kPanel <= columns; c += kPanel) {
    add_narrow<kPanel>(tile + c * size, size, entries + c * width, width, sums);
  }
  for (; c < columns; ++c) add_narrow<1>(tile + c * size, size, entries + c * width, width, sums);
}

/// Lane k of the result is the sum over the lanes of register k. Each round halves the registers,
/// so a sum costs two shuffles, whatever their width.
template <int kBlock = 1, class T>
KPLANE_INLINE Batch<T> sum_each(const Batch<T>* parts) {
  constexpr int kWidth = kLanes<T>;
  if constexpr (kBlock == kWidth) {
    return *parts;
  } else {
    const Vec<T> a(sum_each<2 * kBlock>(parts).data), b(sum_each<2 * kBlock>(parts + kBlock).data);
    return Batch<T>(shuffle(a, b, [](int i) { return i / kBlock % 2 ? kWidth + i - kBlock : i; }) +
                    shuffle(a, b, [](int i) { return i / kBlock % 2 ? kWidth + i : i + kBlock; }));
  }
}

/// Writes the finished sums of each point, `stride` values apart.
template <class T>
[[gnu::noinline]] void read_sums(const Batch<T>* sums, Index size, Index width, T* out,
                                 Index stride) {
  constexpr Index kWidth = kLanes<T>;
  if (is_wide(width)) {
    for (Index i = 0; i < size; ++i, out += stride) {
      for (Index j = 0; j < width; j += kWidth) {
        store_first(out + j, Vec<T>(sums[j / kWidth * size + i].data), width - j);
      }
    }
    return;
  }
  for (Index j = 0; j < width; ++j, sums += size, ++out) {
    Index i = 0;
    for (; i + kWidth <= size; i += kWidth) {
      alignas(64) T totals[kWidth];
      sum_each(sums + i).store_aligned(totals);
      unrolled<kWidth>([&](int k) KPLANE_INLINE_LAMBDA { out[(i + k) * stride] = totals[k]; });
    }
    for (; i < size; ++i) out[i * stride] = xsimd::reduce_add(sums[i]);
  }
}

}  // namespace kplane::cpu::KPLANE_ISA
