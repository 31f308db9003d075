#include "support/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <new>
#include <string>
#include <utility>

#include "support/errors.hpp"
#include "support/integers.hpp"

namespace kplane {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// Containers and job schedulers set a limit on the process's control group, or on one above it.
double machine_memory() {
  double limit = double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGESIZE));
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::string root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    const char* file = unified ? "/memory.max" : "/memory.limit_in_bytes";
    for (std::string group = line.substr(line.find('/')) + '/'; !group.empty();) {
      group.erase(group.rfind('/'));
      if (double bytes = 0; std::ifstream(root + group + file) >> bytes)
        limit = std::min(limit, bytes);
    }
  }
  return limit;
}

double memory_limit() {
  // Reading files allocates, which a warm call must not.
  static const double kMachine = machine_memory();
  double limit = kMachine;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit cap{}; getrlimit(resource, &cap) == 0) limit = std::min(limit, double(cap.rlim_cur));
  }
  return limit;
}

}  // namespace

void require_memory(double bytes, std::string_view what) {
  if (bytes < 64e6) return;  // not worth reading the limits
  const double limit = memory_limit();
  if (bytes <= limit) return;
  fail<TooLarge>(what, " would need ", bytes / 1e9, " GB of memory, and this process can have ",
                 limit / 1e9, " GB");
}

void Buffer::allocate(std::size_t bytes, std::pmr::memory_resource* source) {
  require_memory(double(bytes), "the working arrays");
  release();
  const std::size_t alignment = bytes >= kHugePage / 2 && !source ? kHugePage : kCacheLine;
  bytes = round_up(std::max<Index>(bytes, 1), alignment);
  data_ = source ? source->allocate(bytes, alignment) : std::aligned_alloc(alignment, bytes);
  if (!data_) throw std::bad_alloc();
  size_ = bytes, source_ = source;
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(data_, size_, MADV_HUGEPAGE);
#endif
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(source_, other.source_);
}

void Buffer::release() noexcept {
  source_ ? source_->deallocate(data_, size_, kCacheLine) : std::free(data_);
  data_ = nullptr, size_ = 0, source_ = nullptr;
}

}  // namespace kplane
