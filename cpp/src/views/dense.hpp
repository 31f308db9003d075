// Gives kernels that need dense arrays a copy of any view that is not.
#pragma once

#include <functional>
#include <utility>

#include "kplane/device.hpp"
#include "views/layout.hpp"

namespace kplane {

namespace detail {
/// Points `dense` at the arrays or at their copies, and then runs the work.
void run_on_dense(std::span<const RawArray> arrays, void** dense, RunOptions options,
                  const std::function<void()>& work);
}  // namespace detail

/// Runs work(a span for each array), with the call's workspace and executor. The arrays have been
/// through `shaped`, and those that are not const are results. A result that may overlap another
/// array goes through a copy too, so a call can overwrite its input.
template <class Work, class... T>
void on_dense(RunOptions options, const Work& work, const View<T>&... arrays) {
  const std::array<RawArray, sizeof...(T)> raw{arrays...};
  void* dense[sizeof...(T)];
  const auto run = [&]<std::size_t... i>(std::index_sequence<i...>) {
    work(std::span<T>(static_cast<T*>(dense[i]), raw[i].layout->size())...);
  };
  const auto run_all = [&] { run(std::index_sequence_for<T...>{}); };
  detail::run_on_dense(raw, dense, options, std::cref(run_all));
}

}  // namespace kplane
