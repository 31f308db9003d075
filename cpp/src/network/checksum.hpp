#pragma once

#include <string_view>

#include "kplane/runtime.hpp"

namespace kplane {

/// The CRC-32 of zlib and PNG.
Index checksum(std::string_view bytes);

}  // namespace kplane
