// What every function of the C interface does with its arguments and its exceptions.
#pragma once

#include <vector>

#include "kplane/device.hpp"
#include "kplane/kplane.h"
#include "support/errors.hpp"
#include "support/memory.hpp"

struct kplane_workspace {
  kplane::Workspace value;
};

namespace kplane::c_api {

/// The status of the exception that is being handled. Keeps its message.
kplane_status current_status() noexcept;

template <class Work>
kplane_status guarded(const Work& work) noexcept {
  try {
    work();
    return KPLANE_OK;
  } catch (...) {
    return current_status();
  }
}

template <class T>
T& given(T* pointer, std::string_view name) {
  if (!pointer) fail(name, " must not be a null pointer");
  return *pointer;
}

/// Lends the options' workspace and executor to the thread, for as long as this lives.
class Options final : Executor {
 public:
  explicit Options(const kplane_options* options);

  RunOptions run_options() const;

 private:
  int threads() const override { return options_.executor->threads; }
  void run(int count, Task task) override {
    options_.executor->run(options_.executor->context, count, task.function, task.context);
  }

  kplane_options options_;
  ResourceScope scope_;
};

/// Runs work(the options in C++'s terms).
template <class Work>
kplane_status run(const kplane_options* options, const Work& work) noexcept {
  return guarded([&] { work(Options(options).run_options()); });
}

/// Sets a handle to what `make` returns, or to null.
template <class Handle, class Make>
kplane_status create(Handle** handle, const kplane_options* options, const Make& make) noexcept {
  if (handle) *handle = nullptr;
  return run(options, [&](RunOptions /*unused*/) {
    Handle*& target = given(handle, "the place for the handle");
    target = new Handle{make()};  // NOLINT(bugprone-unhandled-exception-at-new): `run` catches
  });
}

inline void require_host(RunOptions options) {
  require(!options.where.arrays_on_device(), "this call takes arrays in host memory only");
}

Layout layout_of(const kplane_array& array, int type, std::string_view name);

/// Throws unless the array holds T. One that is absent gives an empty view, if it is `optional`.
template <class T>
View<T> view_of(const kplane_array& array, std::string_view name, bool optional = false) {
  if (optional && array.type == 0) return {};
  return {static_cast<T*>(array.data),
          layout_of(array, sizeof(T) == sizeof(float) ? KPLANE_FLOAT32 : KPLANE_FLOAT64, name)};
}

/// Runs work(handle's value, a value of the precision of `first`, options).
template <class Handle, class Work>
kplane_status run_typed(const Handle* handle, const kplane_array& first,
                        const kplane_options* options, const Work& work) noexcept {
  return run(options, [&](RunOptions converted) {
    const auto& value = given(handle, "the handle").value;
    first.type == KPLANE_FLOAT32 ? work(value, float{}, converted)
                                 : work(value, double{}, converted);
  });
}

/// A dense array of parameters.
template <class T>
std::span<T> span_of(T* values, Indices shape, std::string_view name) {
  const Index size = Layout::row_major(shape).size();
  require_memory(double(size) * sizeof(T), name);
  return {size ? &given(values, name) : values, std::size_t(size)};
}

template <class T>
std::vector<T> copy_of(const T* values, Indices shape, std::string_view name) {
  const std::span<const T> all = span_of(values, shape, name);
  return {all.begin(), all.end()};
}

}  // namespace kplane::c_api
