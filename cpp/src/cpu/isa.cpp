#include "cpu/isa.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "kplane/runtime.hpp"
#include "support/errors.hpp"

namespace kplane {
namespace {

constexpr std::array<std::string_view, 3> kNames{"baseline", "avx2", "avx512"};

cpu::Isa widest_isa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512vl");
    return avx512 ? cpu::Isa::avx512 : cpu::Isa::avx2;
  }
#endif
  return cpu::Isa::baseline;
}

cpu::Isa choose_isa() {
  const char* forced = std::getenv("KPLANE_ISA");
  if (!forced || !*forced) return widest_isa();
  const auto names = available_isas();
  const auto found = std::ranges::find(names, forced);
  require(found != names.end(), "KPLANE_ISA is '", forced,
          "', but this processor runs the instruction sets from baseline to ", names.back());
  return cpu::Isa(found - names.begin());
}

}  // namespace

cpu::Isa cpu::chosen_isa() {
  static const Isa isa = choose_isa();
  return isa;
}

const char* version() { return KPLANE_VERSION; }

std::vector<std::string_view> available_isas() {
  return {kNames.begin(), kNames.begin() + int(widest_isa()) + 1};
}

std::string_view active_isa() { return kNames[int(cpu::chosen_isa())]; }

}  // namespace kplane
