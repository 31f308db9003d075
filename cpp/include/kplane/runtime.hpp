// Threads, instruction sets, interruption and errors.
//
// Bad input throws std::invalid_argument, with a message that names the argument and the cause.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "kplane/export.h"

namespace kplane {

using Index = std::int64_t;

/// A request that needs more memory than the process can have.
struct KPLANE_API TooLarge : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Of the library that is linked, such as "0.1.0".
KPLANE_API const char* version();

/// Sets how many threads a call may use. Results do not depend on it.
KPLANE_API void set_num_threads(Index count);

/// The default is OMP_NUM_THREADS where that is set, or else the CPUs that the process may use.
KPLANE_API int get_num_threads();

/// The instruction sets that this build can run on this processor, narrowest first.
KPLANE_API std::vector<std::string_view> available_isas();

/// The one in use: the widest available, unless the environment variable KPLANE_ISA names another.
KPLANE_API std::string_view active_isa();

/// While this lives, long calls made on this thread run `check` on it about every 50 ms. If `check`
/// throws, the call stops and passes the exception on. Plans stay usable.
class KPLANE_API InterruptScope {
 public:
  explicit InterruptScope(void (*check)());
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  void (*outer_)();
};

}  // namespace kplane
