// What the solver's loops ask of the points. All arrays but the points are on the host.
#pragma once

#include <algorithm>
#include <vector>

#include "training/free_atoms.hpp"

namespace kplane::training {

class Passes {
 public:
  virtual ~Passes() = default;

  /// As in FreeAtoms.
  virtual void evaluate(const FreeAtoms& atoms, std::span<double> values) = 0;
  virtual void differentiate(const FreeAtoms& atoms, std::span<const double> slopes,
                             std::span<double> sums) = 0;
};

template <class T>
class HostPasses final : public Passes {
 public:
  explicit HostPasses(std::span<const T> points) : points_(points) {}

  void evaluate(const FreeAtoms& atoms, std::span<double> values) override {
    rounded_.resize(values.size());
    atoms.evaluate<T>(points_, rounded_, {});
    std::ranges::copy(rounded_, values.begin());
  }

  void differentiate(const FreeAtoms& atoms, std::span<const double> slopes,
                     std::span<double> sums) override {
    rounded_.assign(slopes.begin(), slopes.end());
    atoms.differentiate<T>(points_, rounded_, sums, {});
  }

 private:
  std::span<const T> points_;
  std::vector<T> rounded_;
};

}  // namespace kplane::training
