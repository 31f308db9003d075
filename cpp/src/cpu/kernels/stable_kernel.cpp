// A tile of points by one panel of atoms goes through its stages in the first-level cache:
// projections, distances, the profile, and the formula of math/stable_kernel.hpp.

#include "cpu/stable_kernel.hpp"

#include "cpu/atom_kernel.hpp"
#include "cpu/kernels/bundle.hpp"
#include "cpu/profile.hpp"
#include "support/memory.hpp"

namespace kplane::cpu {
namespace {

using namespace KPLANE_ISA;

/// The series underflows for far atoms, and x86 takes a hundred times longer to keep such results.
class FlushToZero {
#ifdef __x86_64__
 public:
  FlushToZero() { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }
  ~FlushToZero() { _MM_SET_FLUSH_ZERO_MODE(before_); }

 private:
  unsigned before_ = _MM_GET_FLUSH_ZERO_MODE();
#endif
};

template <class T>
class StableSweep {
  using V = Batch<T>;
  using B = Bundle<T, kPanel>;
  static constexpr Index kWidth = kPanel * kLanes<T>;

 public:
  StableSweep(const StablePass<T>& pass, const StableBlock<T>& block)
      : pass_(pass),
        block_(block),
        distances_(static_cast<B*>(thread_scratch(4 * kTilePoints * sizeof(B)))) {}

  [[gnu::noinline]] bool run() {
    const Index fields = pass_.kernel.first_anchor() + pass_.rank;
    for (first_ = 0; first_ < block_.point_count; first_ += kTilePoints) {
      size_ = block_.point_count - first_ < kTilePoints ? block_.point_count - first_ : kTilePoints;
      for (atom_ = block_.first_atom; atom_ < block_.end_atom; atom_ += kWidth) {
        record_ = reinterpret_cast<const B*>(pass_.records + atom_ * fields);
        pass_.rank == 1 ? run_lines() : run_planes();
      }
    }
    return xsimd::all(poison_ == V(0));
  }

 private:
  const T* points() const { return block_.points + first_ * pass_.dim; }
  const B* anchors() const { return record_ + pass_.kernel.first_anchor(); }

  [[gnu::noinline]] void project(Index row) const {
    const Index dim = pass_.dim;
    const Operand<T> left{points(), dim, 1};
    const Operand<V> right{
        reinterpret_cast<const V*>(pass_.frames + (atom_ * pass_.rank + row * kWidth) * dim), 1,
        kPanel};
    B* out = projections_;
    for_each_tile<T, kPanel>(size_, kPanel, [=](auto& tile, Index i, Index) KPLANE_INLINE_LAMBDA {
      tile.clear();
      tile.add_product(left.from(i), right, dim);
      tile.each([&](int r, int c, V y) KPLANE_INLINE_LAMBDA { out[i + r].parts[c] = y; });
    });
  }

  void apply_profile(bool squared) const {
    T* values = reinterpret_cast<T*>(distances_);
    profile_kernel<kIsa, T>(*pass_.profile, squared, values, size_ * kWidth, values, nullptr);
  }

  /// At rank 1, y alone gives the rest.
  [[gnu::flatten]] void run_lines() {
    project(0);
    const B *y = projections_, t = *anchors();
    B* values = distances_;
    const bool absolute = pass_.profile->is_radius();
    if (!absolute) {
      for (Index i = 0; i < size_; ++i) values[i] = abs(y[i] - t);
      apply_profile(false);
    }
    write(
        [=](Index i) { return Pair{absolute ? abs(y[i] - t) : values[i], y[i] * t, y[i] * y[i]}; });
  }

  [[gnu::flatten]] void run_planes() {
    B *distances = distances_, *products = products_, *squares = squares_;
    const Index size = size_, dim = pass_.dim;
    for (Index row = 0; row < pass_.rank; ++row) {
      if (pass_.frames) project(row);
      const B t = anchors()[row];
      const T* x = pass_.frames ? nullptr : points() + row;
      for (Index i = 0; i < size; ++i) {
        const B y = x ? B(x[i * dim]) : projections_[i], apart = y - t;
        distances[i] = row ? apart * apart + distances[i] : apart * apart;
        products[i] = row ? y * t + products[i] : y * t;
        squares[i] = row ? y * y + squares[i] : y * y;
      }
    }
    apply_profile(true);
    write([=](Index i) { return Pair{distances[i], products[i], squares[i]}; });
  }

  struct Pair {
    B profile, product, square;
  };

  template <class Read>
  void write(const Read& pair_at) {
    const math::StableKernel<T> kernel = pass_.kernel;  // a copy, which the stores cannot alias
    const Index size = size_, pitch = block_.pitch, width = block_.end_atom - atom_;
    const B constant(pass_.constant);
    const auto field = [record = record_](int k) { return record[k]; };
    T* out = block_.out + first_ * pitch + atom_ - block_.first_atom;
    B poison(0);
    for (Index i = 0; i < size; ++i, out += pitch) {
      const Pair pair = pair_at(i);
      const B entries = constant * kernel.value(pair.profile, pair.product, pair.square, field);
      poison = entries * B(0) + poison;
      unrolled<kPanel>([&](int c) {
        if (c * kLanes<T> < width)
          store_first(out + c * kLanes<T>, Vec<T>(entries.parts[c].data), width - c * kLanes<T>);
      });
    }
    unrolled<kPanel>([&](int c) { poison_ += poison.parts[c]; });
  }

  V poison_ = V(0);  // NaN once an entry is not finite
  const StablePass<T>& pass_;
  const StableBlock<T>& block_;
  B* distances_;  // and then the profile's values
  B* products_ = distances_ + kTilePoints;
  B* squares_ = products_ + kTilePoints;
  B* projections_ = squares_ + kTilePoints;

  // The current tile.
  Index first_ = 0, size_ = 0, atom_ = 0;
  const B* record_ = nullptr;
};

}  // namespace

template <Isa isa, class T>
bool stable_kernel(const StablePass<T>& pass, const StableBlock<T>& block) {
  [[maybe_unused]] const FlushToZero flush;
  return StableSweep<T>(pass, block).run();
}

template <Isa isa>
Index panel_bytes() {
  return sizeof(Bundle<float, kPanel>);
}

template bool stable_kernel<kIsa>(const StablePass<float>&, const StableBlock<float>&);
template bool stable_kernel<kIsa>(const StablePass<double>&, const StableBlock<double>&);
template Index panel_bytes<kIsa>();

}  // namespace kplane::cpu
