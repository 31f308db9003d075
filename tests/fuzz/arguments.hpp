// Arguments for the C interface. They may be wrong in any way that a call can detect, but memory
// that they describe exists, and has no slack: the address sanitizer sees one step beyond it.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "fuzz.hpp"
#include "kplane/kplane.h"

namespace fuzz {

using Shape = std::vector<std::int64_t>;

inline double size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
}

inline Shape operator+(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Values from `low` to `high`. Now and then they are scaled far away, or one is extreme.
inline std::vector<double> numbers(Choices& choose, std::int64_t count, double low, double high) {
  std::minstd_rand random(choose.between(1, 256));
  const double scale = choose.one_in(24) ? choose.extreme() : 1;
  std::vector<double> values(count);
  for (double& value : values) value = scale * std::uniform_real_distribution(low, high)(random);
  if (count > 0 && choose.one_in(16)) values[choose.between(0, count - 1)] = choose.extreme();
  return values;
}

class Array {
 public:
  /// A result starts as NaN, so that an entry which is not written shows.
  enum class Role { input, result };

  Array(Choices& choose, Shape shape, int type, Role role) {
    if (choose.one_in(48)) type = KPLANE_FLOAT32 + KPLANE_FLOAT64 - type;
    if (choose.one_in(48)) shape[choose.between(0, std::ssize(shape) - 1)] = choose.between(0, 3);
    if (choose.one_in(8)) shape = {std::int64_t(size_of(shape))};
    array_ = {nullptr, type, int(shape.size()), {}, {}};
    std::ranges::copy(shape, array_.shape);
    const std::int64_t room = lay_out(choose);
    const auto values =
        role == Role::input ? numbers(choose, room, -2, 2) : std::vector<double>(room, NAN);
    if (type == KPLANE_FLOAT32) {
      floats_.assign(values.begin(), values.end());
      array_.data = floats_.data() + origin_;
    } else {
      doubles_ = values;
      array_.data = doubles_.data() + origin_;
    }
    given_ = array_;
    if (choose.one_in(48)) spoil(choose);
  }

  operator kplane_array() const { return given_; }

  bool finite() const {
    for (std::int64_t i = 0, at = 0; i < size_; ++i) {
      std::int64_t rest = i;
      at = origin_;
      for (int j = 0; j < array_.axes; rest /= array_.shape[j++])
        at += rest % array_.shape[j] * array_.strides[j];
      if (!std::isfinite(floats_.empty() ? doubles_[at] : floats_[at])) return false;
    }
    return true;
  }

 private:
  /// Sets strides with gaps, reversed axes and either order, and returns the room that they span.
  std::int64_t lay_out(Choices& choose) {
    const bool strided = choose.one_in(3), column_major = strided && choose.one_in(3);
    std::int64_t room = 1;
    for (int k = 0; k < array_.axes; ++k) {
      const int j = column_major ? k : array_.axes - 1 - k;
      const std::int64_t stride = room + (strided ? choose.between(0, 2) : 0);
      const std::int64_t steps = std::max<std::int64_t>(array_.shape[j] - 1, 0);
      const bool reversed = strided && choose.one_in(4);
      array_.strides[j] = reversed ? -stride : stride;
      origin_ += reversed ? steps * stride : 0;
      room += steps * stride;
      size_ *= array_.shape[j];
    }
    if (size_ == 0) origin_ = 0;
    return size_ > 0 ? room : 0;
  }

  void spoil(Choices& choose) {
    const auto axis = choose.between(0, array_.axes - 1);
    const std::int64_t absurd = choose.among({INT64_MIN, INT64_MAX, INT64_MAX / 2});
    switch (choose.between(0, 5)) {
      case 0:
        given_.data = nullptr;
        break;
      case 1:
        given_.type = choose.among({3, -1, 1000});
        break;
      case 2:
        given_.axes = choose.among({0, -1, 11, INT32_MAX});
        break;
      case 3:
        given_.shape[axis] = choose.one_in(2) ? -1 : absurd;
        break;
      case 4:
        given_.strides[axis] = absurd;
        break;
      default:
        given_.data = given_.data ? static_cast<char*>(given_.data) + 1 : nullptr;
    }
  }

  kplane_array array_{};  // as the memory is
  kplane_array given_{};  // as the call is told
  std::int64_t origin_ = 0;
  std::int64_t size_ = 1;
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

template <class T>
using Handle = std::unique_ptr<T, void (*)(T*)>;

class Options {
 public:
  explicit Options(Choices& choose) {
    options_.skip_finite_check = choose.one_in(8);
    if (choose.one_in(32))
      options_.place = choose.among<int>({KPLANE_STAGED, KPLANE_STAGED, 3, -1});
    if (choose.one_in(64)) options_.device = choose.among({-1, 1, 1000});
    if (choose.one_in(4)) {
      kplane_workspace_create(&options_.workspace);
      workspace_.reset(options_.workspace);
    }
    if (choose.one_in(8)) {
      executor_.threads = int(choose.between(0, 5));
      options_.executor = &executor_;
    }
  }
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;

  operator const kplane_options*() const { return &options_; }
  bool checks_finite() const { return !options_.skip_finite_check; }

 private:
  static void run_backwards(void* /*context*/, int count, void (*task)(void*, int), void* data) {
    while (count-- > 0) task(data, count);
  }

  kplane_options options_{};
  kplane_executor executor_{run_backwards, nullptr, 0};
  Handle<kplane_workspace> workspace_{nullptr, kplane_workspace_destroy};
};

}  // namespace fuzz
