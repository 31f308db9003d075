// The scan of bulk data for NaN and infinity, wherever the data is.
#pragma once

#include <cmath>
#include <string_view>

#include "cpu/scan.hpp"
#include "device/backend.hpp"
#include "support/errors.hpp"

namespace kplane {

template <class T>
bool all_finite(const View<const T>& values, Placement where = {}) {
  return std::isfinite(where.arrays_on_device() ? cuda::scan(values, where).magnitude
                                                : cpu::max_magnitude(values));
}

template <class T>
bool all_finite(const T* values, Index count, Placement where = {}) {
  return all_finite<T>(std::span(values, count), where);
}

template <class T>
Extreme<T> scan_on_host(const View<const T>& values) {
  const T largest = cpu::max_magnitude(values);
  if (std::isfinite(largest)) return {largest, 0};
  const bool dense = values.layout().dense();
  const auto at = [&](Index i) { return values.data()[dense ? i : values.layout().offset(i)]; };
  const Index last = values.size() - 1;
  Index bad = 0;
  while (bad < last && std::isfinite(at(bad))) ++bad;
  return {std::abs(at(bad)), bad};
}

/// With `check_finite`, throws if a value is not finite and returns the largest absolute value.
/// Without it, returns 0.
template <class T>
T check_data(const View<const T>& values, std::string_view name, RunOptions options) {
  if (!options.check_finite) return 0;
  const Extreme<T> found =
      options.where.arrays_on_device() ? cuda::scan(values, options.where) : scan_on_host(values);
  require(std::isfinite(found.magnitude), name, " must be finite, but holds ",
          std::isnan(found.magnitude) ? "NaN" : "an infinity", " at flat index ", found.index);
  return found.magnitude;
}

template <class T>
T check_data(const T* values, Index count, std::string_view name, RunOptions options) {
  return check_data<T>(View<const T>(std::span(values, count)), name, options);
}

}  // namespace kplane
