// Points against atoms, blocked like a matrix product. Atoms run through the lanes, and a tile of
// points by atoms goes through its stages in the first-level cache: radii, profile, and then
// whichever sums are wanted.

#include <cstring>

#include "cpu/kernels/atom_stages.hpp"
#include "cpu/parallel.hpp"
#include "cpu/profile.hpp"
#include "support/memory.hpp"

namespace kplane::cpu {
namespace {

using namespace KPLANE_ISA;

constexpr Index smaller(Index a, Index b) { return a < b ? a : b; }

template <class T>
class Sweep {
  using V = Batch<T>;
  static constexpr Index kWidth = kLanes<T>;

 public:
  Sweep(const AtomPass<T>& pass, const AtomBlock<T>& block)
      : pass_(pass),
        block_(block),
        squared_(pass.radial || pass.rows > 1),
        absolute_(!squared_ && pass.profile->is_radius()),
        differentiates_(block.point_gradients || block.moments),
        gradients_per_point_(!differentiates_ ? 0
                             : pass.residuals ? 1
                                              : pass.outputs),
        capacity_(smaller(block.end_point - block.first_point, tile_points())) {
    lay_out(static_cast<V*>(thread_scratch(lay_out(nullptr) * sizeof(V))));
  }

  bool run() {
    for (first_ = block_.first_point; first_ < block_.end_point; first_ += capacity_) {
      size_ = smaller(capacity_, block_.end_point - first_);
      start_points();
      for (group_ = block_.first_group; group_ < block_.end_group; group_ += kTileGroups) {
        groups_ = smaller(kTileGroups, block_.end_group - group_);
        evaluate_tile();
        use_values();
        for (Index k = 0; k < gradients_per_point_; ++k) use_slopes(k);
        if (group_ / kTileGroups % 256 == 255) look_for_interruption();
      }
      finish_points();
    }
    return xsimd::all(poison_ == V(0));
  }

 private:
  /// The points' gradients read each row's pulls again and again, so those must stay in the cache,
  /// unless the frames are so long that fetching them matters more.
  Index tile_points() const {
    return block_.point_gradients && pass_.rows > 2 && pass_.dim < 64 ? kTilePoints / 2
                                                                      : kTilePoints;
  }

  /// Places the working arrays, and returns their total size.
  Index lay_out(V* scratch) {
    Index used = 0;
    const auto take = [&](Index count) {
      V* start = scratch && count > 0 ? scratch + used : nullptr;
      used += count;
      return start;
    };
    const auto take_scalars = [&](Index count) {
      return reinterpret_cast<T*>(take(ceil_div(count, kWidth)));
    };
    const Index tile = kTileGroups * capacity_;
    const bool has_slopes = differentiates_ && !absolute_;
    radii_ = take(tile);
    values_ = has_slopes ? take(tile) : radii_;
    slopes_ = take(has_slopes ? tile : 0);
    projections_ = take(differentiates_ && !pass_.radial ? tile * pass_.rows : 0);
    pulls_ = gradients_per_point_ > 1 ? take(tile * pass_.rows)
             : pass_.radial           ? slopes_
                                      : projections_;
    strengths_ = take(differentiates_ ? tile : 0);
    value_sums_ = take(block_.values ? capacity_ * sum_columns(pass_.value_factor) : 0);
    gradient_sums_ = take(block_.point_gradients ? capacity_ * gradient_columns() : 0);
    // Taken in any case, so that what a call needs does not depend on where its points lie.
    moved_points_ = take_scalars(capacity_ * pass_.dim);
    kinks_ = take_scalars(capacity_);
    radial_sums_ = take_scalars(pass_.radial && differentiates_ ? capacity_ * (pass_.dim + 1) : 0);
    return used;
  }

  Index gradient_columns() const {
    return gradients_per_point_ * sum_columns(pass_.gradient_factor);
  }

  static void clear(V* sums, Index count) {
    if (sums) std::memset(static_cast<void*>(sums), 0, count * sizeof(V));
  }

  void start_points() {
    const Index dim = pass_.dim;
    points_ = pass_.points + first_ * dim;
    if (const double* origin = pass_.origin) {
      for (Index i = 0; i < size_; ++i) {
        const T* x = points_ + i * dim;
        T* __restrict u = moved_points_ + i * dim;
        for (Index j = 0; j < dim; ++j) u[j] = T((x[j] - origin[j]) * pass_.inverse_scale[j]);
      }
      points_ = moved_points_;
    }
    if (differentiates_) place_kinks();
    clear(value_sums_, size_ * sum_columns(pass_.value_factor));
    clear(gradient_sums_, size_ * gradient_columns());
  }

  void place_kinks() {
    const Index dim = pass_.dim;
    for (Index first = 0; first < size_; first += kWidth) {
      V squares[kWidth];
      for (Index i = 0; i < kWidth; ++i) {
        const T* u = points_ + smaller(first + i, size_ - 1) * dim;
        Vec<T> sum{};
        for (Index j = 0; j < dim; j += kWidth) {
          const Vec<T> part = load_first(u + j, dim - j);
          sum += part * part;
        }
        squares[i] = V(sum);
      }
      // Capped, so that a square that overflows does not put every atom within rounding.
      constexpr T kLargest = std::numeric_limits<T>::max();
      const V lengths = xsimd::sqrt(xsimd::min(sum_each(squares), V(kLargest)));
      const V kinks = math::kink_radius(lengths, dim, pass_.kink_floor);
      (squared_ ? kinks * kinks : kinks).store_aligned(kinks_ + first);
    }
  }

  void evaluate_tile() {
    if (pass_.radial) {
      measure_distances(pass_, points_, size_, group_, groups_, radii_);
    } else if (differentiates_) {
      for (Index row = 0; row < pass_.rows; ++row) {
        project<Store::projection>(pass_, points_, size_, group_, groups_, row,
                                   projections_ + row * size_, pass_.rows * size_);
      }
      measure_projections(projections_, size_, groups_, pass_.rows, radii_);
    } else {
      // Square roots have a unit of their own, so the last row's products can hide the norm's.
      const bool norm = pass_.profile->is_radius();
      if (pass_.rows % 2 == 0) {
        project_pairs(pass_, points_, size_, group_, groups_, norm, radii_);
      } else {
        project_rows(norm);
      }
      if (norm) return;
    }
    if (absolute_) return;
    profile_kernel<kIsa>(*pass_.profile, squared_, reinterpret_cast<const T*>(radii_),
                         groups_ * size_ * kWidth, reinterpret_cast<T*>(values_),
                         reinterpret_cast<T*>(slopes_));
  }

  void project_rows(bool roots) {
    auto stage = squared_ ? project<Store::square, T> : project<Store::magnitude, T>;
    for (Index row = 0; row < pass_.rows; ++row) {
      stage(pass_, points_, size_, group_, groups_, row, radii_, size_);
      stage = roots && row + 2 == pass_.rows ? project<Store::root_of_sum, T>
                                             : project<Store::added_square, T>;
    }
  }

  void use_values() {
    const Index outputs = pass_.outputs;
    if (block_.matrix) write_matrix();
    if (block_.values) {
      add_over_atoms(values_, size_, group_, groups_, pass_.value_factor, value_sums_);
    }
    if (block_.correlations) {
      add_product<T>(outputs, groups_, size_, {pass_.residuals + first_ * outputs, 1, outputs},
                     {values_, size_, 1}, registers(block_.correlations) + group_ * outputs,
                     outputs);
    }
  }

  void write_matrix() {
    const Index size = size_, count = pass_.count;
    const Index width = smaller(groups_ * kWidth, count - group_ * kWidth);
    const V scale(pass_.matrix_scale);
    const V* values = values_;
    T* out = block_.matrix + first_ * count + group_ * kWidth;
    V poison(0);
    for (Index i = 0; i < size; ++i, out += count) {
      V row_poison(0);
      for (Index n = 0; n < width; n += kWidth) {
        const V entries = scale * values[n / kWidth * size + i];
        row_poison = xsimd::fma(entries, V(0), row_poison);
        store_first(out + n, Vec<T>(entries.data), width - n);
      }
      poison += row_poison;
    }
    poison_ += poison;
  }

  /// Makes the pulls, strength · slope · z, which are the gradients with respect to the
  /// projections, and takes them on to the points and the atoms. An atom's strength at a point is
  /// its weight for one output, or the product of its weights with that point's residuals.
  void use_slopes(Index output) {
    const Index outputs = pass_.outputs, rows = pass_.rows, dim = pass_.dim, size = size_;
    const V* weights = registers(pass_.weights) + group_ * outputs;
    const T* residuals = pass_.residuals ? pass_.residuals + first_ * outputs : nullptr;
    if (residuals && outputs > 1) {
      clear(strengths_, groups_ * size);
      add_product<T>(size, groups_, outputs, {residuals, outputs, 1}, {weights, outputs, 1},
                     strengths_, size);
    }
    for (Index g = 0; g < groups_; ++g) {
      const V weight = weights[g * outputs + output];
      if (!residuals) {
        make_pulls(g, [=](Index) { return weight; });
      } else if (outputs == 1) {
        make_pulls(g, [=](Index i) { return weight * V(residuals[i]); });
      } else {
        make_pulls(g, [strengths = strengths_ + g * size](Index i) { return strengths[i]; });
      }
    }
    if (block_.moments) {
      add_product<T>(dim, groups_ * rows, size, {points_, 1, dim}, {pulls_, size, 1}, moments(0, 0),
                     dim + 1);
    }
    if (block_.point_gradients) {
      add_over_atoms(pulls_, size, group_ * rows, groups_ * rows, pass_.gradient_factor,
                     gradient_sums_ + output * size * sum_columns(pass_.gradient_factor));
    }
  }

  V* moments(Index g, Index row) const {
    return registers(block_.moments) + ((group_ + g) * pass_.rows + row) * (pass_.dim + 1);
  }

  template <class Strength>
  [[gnu::flatten, gnu::noinline]] void make_pulls(Index g, Strength strength) {
    const Index size = size_, rows = pass_.rows;
    const T* kinks = kinks_;
    const V* radii = radii_ + g * size;
    const auto off_kink = [=](Index i, V value) {
      return xsimd::select(radii[i] <= V(kinks[i]), V(0), value);
    };
    const auto write_row = [&](Index row, auto pull_at) {
      V* pulls = pulls_ + (g * rows + row) * size;
      V even(0), odd(0);
      Index i = 0;
      for (; i + 1 < size; i += 2) {
        even += pulls[i] = pull_at(i);
        odd += pulls[i + 1] = pull_at(i + 1);
      }
      if (i < size) even += pulls[i] = pull_at(i);
      if (block_.moments) moments(g, row)[pass_.dim] += even + odd;
    };

    if (absolute_) {
      const V* z = projections_ + g * size;
      return write_row(0, [=](Index i) { return off_kink(i, strength(i) ^ (z[i] & V(-T(0)))); });
    }
    const V* slopes = slopes_ + g * size;
    const auto factor = [=](Index i) { return off_kink(i, strength(i) * slopes[i]); };
    if (pass_.radial) return write_row(0, factor);
    V* factors = strengths_ + g * size;
    for (Index i = 0; i < size; ++i) factors[i] = factor(i);
    for (Index row = 0; row < rows; ++row) {
      const V* z = projections_ + (g * rows + row) * size;
      write_row(row, [=](Index i) { return factors[i] * z[i]; });
    }
  }

  void finish_points() {
    const Index outputs = pass_.outputs, dim = pass_.dim;
    if (block_.values) {
      read_sums(value_sums_, size_, outputs, block_.values + first_ * outputs, outputs);
    }
    const Index stride = gradients_per_point_ * dim;
    for (Index k = 0; block_.point_gradients && k < gradients_per_point_; ++k) {
      V* sums = gradient_sums_ + k * size_ * sum_columns(pass_.gradient_factor);
      T* out = block_.point_gradients + first_ * stride + k * dim;
      if (pass_.radial) {
        read_sums(sums, size_, dim + 1, radial_sums_, dim + 1);
      } else {
        read_sums(sums, size_, dim, out, stride);
      }
      for (Index i = 0; i < size_; ++i, out += stride) {
        if (pass_.radial) {
          const T *u = points_ + i * dim, *row = radial_sums_ + i * (dim + 1);
          for (Index j = 0; j < dim; ++j) out[j] = u[j] * row[dim] - row[j];
        }
        if (!pass_.origin) continue;
        for (Index j = 0; j < dim; ++j) out[j] = T(out[j] * pass_.inverse_scale[j]);
      }
    }
  }

  V poison_ = V(0);  // NaN once an entry of the matrix is not finite
  const AtomPass<T>& pass_;
  const AtomBlock<T>& block_;
  const bool squared_;   // whether radii_ holds squares
  const bool absolute_;  // the profile |t|, for which the radii are the values
  const bool differentiates_;
  const Index gradients_per_point_;
  const Index capacity_;

  // The current tile.
  Index first_ = 0, size_ = 0, group_ = 0, groups_ = 0;
  const T* points_ = nullptr;
  V *radii_, *values_, *slopes_, *projections_, *pulls_, *strengths_;
  V *value_sums_, *gradient_sums_;
  T *moved_points_, *kinks_, *radial_sums_;
};

}  // namespace

template <Isa isa, class T>
bool atom_kernel(const AtomPass<T>& pass, const AtomBlock<T>& block) {
  return Sweep<T>(pass, block).run();
}

template <Isa isa>
Index register_bytes() {
  return sizeof(Batch<float>);
}

template bool atom_kernel<kIsa>(const AtomPass<float>&, const AtomBlock<float>&);
template bool atom_kernel<kIsa>(const AtomPass<double>&, const AtomBlock<double>&);
template Index register_bytes<kIsa>();

}  // namespace kplane::cpu
