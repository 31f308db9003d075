// What one call has to work with: a device, a stream, and working memory.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "cufft.hpp"
#include "runtime.hpp"

namespace kplane::cuda {

/// Holds a workspace while the call queues its work. Workspaces outlive calls, so a warm call
/// allocates nothing. A stream keeps the one that it used last; where more streams have to share,
/// an event orders their work. A call inside another shares its workspace.
class Call {
 public:
  explicit Call(Placement where);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  int device() const { return device_; }
  cudaStream_t stream() const { return stream_; }

  /// Uninitialised memory for the rest of the call. Ask outside loops: the nth request of every
  /// call gets the nth buffer.
  template <class T>
  T* take(Index count) {
    return static_cast<T*>(take_bytes(count * sizeof(T)));
  }

  /// A copy of host values, for the rest of the call.
  template <class T>
  const T* upload(std::span<const T> values) {
    T* target = take<T>(std::ssize(values));
    copy(target, values.data(), values.size_bytes(), stream_);
    return target;
  }

  /// Waits for the stream.
  template <class T>
  void download(const T* values, std::span<T> target) const {
    copy(target.data(), values, target.size_bytes(), stream_);
    finish(stream_);
  }

  template <class T>
  T download(const T* value) const {
    T result;
    download<T>(value, {&result, 1});
    return result;
  }

  /// Does nothing for null.
  template <class T>
  void zero(T* values, Index count) const {
    if (values && count) check(cudaMemsetAsync(values, 0, count * sizeof(T), stream_), "clearing");
  }

  void fft(const FftShape& shape, void* in, void* out, int direction);

  struct Workspace;

 private:
  void* take_bytes(std::size_t bytes);
  bool is_inner() const {
    return outer_ && outer_->device_ == device_ && outer_->stream_ == stream_;
  }

  DeviceScope scope_;
  int device_;
  cudaStream_t stream_;
  const Call* outer_;
  Workspace& workspace_;
  std::unique_lock<std::mutex> lock_;
  std::size_t taken_;
  int exceptions_ = std::uncaught_exceptions();
};

/// The constant arrays of a plan. Any stream may read them as soon as they are added.
class Tables {
 public:
  /// Null for no values.
  template <class T>
  const T* add(const Call& call, std::span<const T> values) {
    void* target = memory_.emplace_back().reserve(values.size_bytes());
    copy(target, values.data(), values.size_bytes(), call.stream());
    finish(call.stream());
    return static_cast<const T*>(target);
  }

  template <class T>
  const T* add(const Call& call, const std::vector<T>& values) {
    return add(call, std::span<const T>(values));
  }

 private:
  std::deque<Memory> memory_;
};

}  // namespace kplane::cuda
