// The convolutions that precondition iterative reconstruction on the CPU.
#pragma once

#include <span>
#include <vector>

#include "cpu/padded_fft.hpp"
#include "support/workspace.hpp"

namespace kplane::cpu {

/// Pads a volume with zeros to a period, multiplies its spectrum, and crops it again.
template <class T>
class Circulant {
 public:
  /// Each of `responses` is C-ordered, with k ≥ 0 on the first axis and whole periods on the
  /// others.
  Circulant(std::span<const Index> shape, std::span<const Index> period,
            std::span<const T> responses);

  /// For a batch with a member for each response, or any batch if there is one response.
  void apply(std::span<const T> in, std::span<T> out) const;

 private:
  PaddedFft<T> fft_;
  std::vector<std::vector<T>> responses_;
  WorkspacePool workspaces_;
};

}  // namespace kplane::cpu
