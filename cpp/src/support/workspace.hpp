// Working memory. It is kept between calls, because fresh pages cost as much as an FFT over them.
//
// A workspace has a lane of buffers for the calling thread, and one for each thread of a parallel
// loop. A request takes the first free buffer of its lane, so a repeated call finds each buffer as
// large as it needs.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>

#include "kplane/resources.hpp"
#include "support/memory.hpp"

namespace kplane {

using Lane = ResourceScope::Lane;
using Lent = ResourceScope::Lent;

struct ResourceScope::Lane {
  static constexpr int kBuffers = 32;
  static constexpr int kKernelBuffer = 0;  // that of thread_scratch

  std::array<Buffer, kBuffers> buffers;
  std::uint32_t taken = 1U << kKernelBuffer;
};

struct Workspace::Impl {
  /// Only the caller's own workspaces promise that a warm call allocates nothing.
  Impl(bool promises, std::pmr::memory_resource* memory) : strict(promises), source(memory) {}

  /// Returns one of a lane's buffers, with at least this size.
  void* reserve(Lane& lane, int buffer, std::size_t bytes);

  /// These go around a parallel loop. Any thread may get any task the next time, so `end_loop`
  /// gives each the most that one has needed.
  void begin_loop(int threads);
  void end_loop(int threads);

  const bool strict;
  std::pmr::memory_resource* const source;
  std::mutex source_mutex;
  std::atomic<bool> busy{false};
  Lane caller;
  std::deque<Lane> helpers;
  std::array<std::atomic<std::size_t>, Lane::kBuffers> needed{};  // in this loop
};

/// What the calling thread has been lent.
Lent& lent();

/// Replaces that for a while.
class Lending {
 public:
  explicit Lending(Lent inner) : outer_(std::exchange(lent(), inner)) {}
  ~Lending() { lent() = outer_; }
  Lending(const Lending&) = delete;
  Lending& operator=(const Lending&) = delete;

 private:
  Lent outer_;
};

/// While this lives, calls on this thread leave alone the `thread_scratch` that a kernel is using.
class ScratchAside {
 public:
  ScratchAside();
  ~ScratchAside();

 private:
  Lending nothing_{Lent{}};
  Buffer held_;
};

/// A buffer on loan from the thread's lane. With no workspace, a thread has a lane of its own,
/// which keeps only small buffers.
class Loan {
 public:
  Loan() = default;
  explicit Loan(std::size_t bytes);
  ~Loan();
  Loan(Loan&& other) noexcept { *this = std::move(other); }
  Loan& operator=(Loan&& other) noexcept;

  void* data() const { return lane_ ? lane_->buffers[buffer_].data() : nullptr; }

 private:
  Lane* lane_ = nullptr;
  int buffer_ = 0;
  bool kept_ = true;
};

/// An uninitialised, aligned array for part of a call. With no elements it is null.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(Index count) : loan_(count * sizeof(T)) {}

  T* data() const { return static_cast<T*>(loan_.data()); }

 private:
  Loan loan_;
};

/// The workspaces that a plan keeps for calls that bring none. Thread-safe and lock-free. It holds
/// no more than were ever in use at once.
class WorkspacePool {
 public:
  /// Lends one to the calling thread, unless that has one.
  class Lease {
   public:
    explicit Lease(const WorkspacePool& pool);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

   private:
    const WorkspacePool& pool_;
    Workspace::Impl* workspace_ = nullptr;
  };

  WorkspacePool() = default;
  ~WorkspacePool();
  WorkspacePool(const WorkspacePool&) = delete;
  WorkspacePool& operator=(const WorkspacePool&) = delete;

 private:
  mutable std::array<std::atomic<Workspace::Impl*>, 128> idle_{};
};

}  // namespace kplane
