// What the fuzz targets share. A target reads its input as a series of choices, so that any bytes
// make a meaningful case, whether libFuzzer found them or a seeded generator drew them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

namespace fuzz {

/// Stops the program, as a sanitizer would, unless the promise holds.
void expect(bool holds, std::string_view promise);

/// Counts the calls that were carried out and those that were refused.
void tally(bool accepted);

/// Once the bytes run out, every choice is the first, which is always an ordinary one.
class Choices {
 public:
  explicit Choices(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  std::int64_t between(std::int64_t low, std::int64_t high) {
    std::int64_t value = 0;
    for (std::int64_t range = high - low; range > 0; range /= 256) value = 256 * value + byte();
    return low + value % (high - low + 1);
  }

  bool one_in(int count) { return between(0, count - 1) == count - 1; }

  template <class T, std::size_t kCount>
  T among(const T (&values)[kCount]) {
    return values[between(0, kCount - 1)];
  }

  /// Rarely, a count that no array can have.
  std::int64_t or_absurd(std::int64_t usual) {
    using Limits = std::numeric_limits<std::int64_t>;
    if (!one_in(64)) return usual;
    return among<std::int64_t>({-1, -7, Limits::min(), Limits::max(), Limits::max() / 3 + 1});
  }

  double extreme() {
    using Limits = std::numeric_limits<double>;
    const double size = one_in(2) ? std::pow(10.0, double(between(-320, 308)))
                                  : among({0.0, 1.0, 1e-3, 1e3, 1e19, 3e38, Limits::denorm_min(),
                                           Limits::max(), Limits::infinity(), Limits::quiet_NaN()});
    return one_in(4) ? -size : size;
  }

  double or_extreme(double usual) { return one_in(16) ? extreme() : usual; }

  std::span<const std::uint8_t> rest() const { return bytes_; }

 private:
  int byte() {
    if (bytes_.empty()) return 0;
    const int value = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return value;
  }

  std::span<const std::uint8_t> bytes_;
};

/// Each target defines this.
void run_case(Choices& choose);

/// Runs a case, under a memory cap that keeps it short.
void run_bytes(std::span<const std::uint8_t> bytes);

/// The counts of `tally`: refused, and accepted.
std::array<std::int64_t, 2> tallies();

}  // namespace fuzz
