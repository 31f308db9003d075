// Aligned memory, and the refusal of requests that cannot fit.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <string_view>

#include "kplane/runtime.hpp"

namespace kplane {

/// Throws TooLarge if `bytes` exceeds the machine's memory or a limit on this process. Sizes are
/// passed as doubles, so that their products cannot overflow.
void require_memory(double bytes, std::string_view what);

/// Uninitialised memory on a cache-line boundary.
class Buffer {
 public:
  Buffer() = default;
  ~Buffer() { release(); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// Loses the contents. With no source the memory is the system's, in huge pages when it is large.
  void allocate(std::size_t bytes, std::pmr::memory_resource* source);
  void release() noexcept;
  void swap(Buffer& other) noexcept;

  void* data() const { return data_; }
  std::size_t size() const { return size_; }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
  std::pmr::memory_resource* source_ = nullptr;
};

/// The calling thread's scratch memory, for a kernel's few cache-sized arrays. It is valid until
/// the thread's next call of this function.
void* thread_scratch(std::size_t bytes);

}  // namespace kplane
