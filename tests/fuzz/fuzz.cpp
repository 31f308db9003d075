#include "fuzz.hpp"

#include <sys/resource.h>

#include <cstdlib>
#include <iostream>

namespace {

constexpr rlim_t kMemoryCap = 64'000'000;
bool capped = false;
std::array<std::int64_t, 2> counts{};

}  // namespace

// A real cap would stop the address sanitizer, so the linker shows the library a made-up one.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __real_getrlimit(int resource, rlimit* limit);

extern "C" int __wrap_getrlimit(int resource, rlimit* limit) {
  if (!capped || resource != RLIMIT_AS) return __real_getrlimit(resource, limit);
  *limit = {kMemoryCap, kMemoryCap};
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::run_bytes({data, size});
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace fuzz {

void expect(bool holds, std::string_view promise) {
  if (holds) return;
  std::cerr << "broken promise: " << promise << '\n';
  std::abort();
}

void tally(bool accepted) { ++counts[accepted]; }

std::array<std::int64_t, 2> tallies() { return counts; }

void run_bytes(std::span<const std::uint8_t> bytes) {
  capped = true;
  Choices choose(bytes);
  run_case(choose);
}

}  // namespace fuzz
