#pragma once

#include "device/backend.hpp"

namespace kplane::cpu {

template <class T>
void copy_strided(const StridedCopy<T>& job);

}  // namespace kplane::cpu
