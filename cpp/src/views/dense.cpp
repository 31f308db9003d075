#include "views/dense.hpp"

#include <algorithm>

#include "cpu/strided_copy.hpp"
#include "device/backend.hpp"
#include "support/integers.hpp"
#include "support/workspace.hpp"

namespace kplane {
namespace {

/// The bytes of the copy that an array needs, or 0.
Index copy_bytes(const RawArray& array, std::span<const RawArray> all) {
  const auto meets = [&](const RawArray& other) {
    return &other != &array && overlap(array, other);
  };
  if (array.layout->dense() && !(array.written && std::ranges::any_of(all, meets))) return 0;
  return round_up(array.layout->size() * Index(array.itemsize), 256);
}

template <class T>
void copy_as(const RawArray& array, void* dense, Placement where) {
  const StridedCopy<T> job{static_cast<T*>(array.data), *array.layout, static_cast<T*>(dense),
                           !array.written};
  where.arrays_on_device() ? cuda::copy_strided(job, where) : cpu::copy_strided(job);
}

}  // namespace

void detail::run_on_dense(std::span<const RawArray> arrays, void** dense, RunOptions options,
                          const std::function<void()>& work) {
  const ResourceScope scope(options.workspace, options.executor);
  Index total = 0;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    dense[i] = arrays[i].data;
    total += copy_bytes(arrays[i], arrays);
  }
  if (total == 0) return work();

  const auto copy = [&](std::size_t i) {
    const auto copy_one = arrays[i].itemsize == sizeof(float) ? copy_as<float> : copy_as<double>;
    if (dense[i] != arrays[i].data) copy_one(arrays[i], dense[i], options.where);
  };
  const auto run = [&](std::byte* memory) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (const Index bytes = copy_bytes(arrays[i], arrays))
        dense[i] = std::exchange(memory, memory + bytes);
      if (!arrays[i].written) copy(i);
    }
    work();
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].written) copy(i);
    }
  };
  if (options.where.arrays_on_device()) {
    cuda::with_memory(total, options.where, std::cref(run));
  } else {
    run(Scratch<std::byte>(total).data());
  }
}

}  // namespace kplane
