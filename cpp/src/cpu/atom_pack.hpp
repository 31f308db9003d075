// Atoms in the layouts of atoms/layout.hpp, for the instruction set in use.
#pragma once

#include <memory>
#include <span>

#include "atoms/layout.hpp"
#include "support/lazy.hpp"
#include "support/memory.hpp"

namespace kplane::cpu {

/// An aligned array that outlives a call. Small ones are common, and aligning them by hand is
/// faster than Buffer.
template <class T>
class Packed {
 public:
  Packed() = default;
  explicit Packed(Index size) {
    std::size_t bytes = size * sizeof(T) + kAlignment;
    require_memory(double(bytes), "the working arrays");
    storage_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    void* start = storage_.get();
    data_ = static_cast<T*>(std::align(kAlignment, size * sizeof(T), start, bytes));
  }

  T* data() const { return data_; }

 private:
  static constexpr std::size_t kAlignment = 64;

  std::unique_ptr<std::byte[]> storage_;
  T* data_ = nullptr;
};

/// What an AtomSet keeps between calls.
template <class T>
struct AtomPack {
  Packed<T> frames;
  Packed<T> anchors;
  Packed<T> weights;      // times the Green's function's constant
  Packed<T> weight_rows;  // the same by pad_rows, where there are many outputs
  std::unique_ptr<Lazy<Packed<T>>> frame_rows = std::make_unique<Lazy<Packed<T>>>();
};

}  // namespace kplane::cpu
