// The memory and the threads that a host program can lend to its calls.
#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>

#include "kplane/export.h"

namespace kplane {

/// Working memory on the host. It grows to what its calls need, and keeps that, so a call that it
/// has served before allocates nothing. It serves one call at a time, of any plan.
class KPLANE_API Workspace {
 public:
  Workspace() : Workspace(nullptr) {}

  /// Takes its buffers from `source`, which must outlive it and need not be thread-safe.
  explicit Workspace(std::pmr::memory_resource* source);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  /// What it holds.
  std::size_t bytes() const;

  struct KPLANE_INTERNAL Impl;

 private:
  friend class ResourceScope;
  std::unique_ptr<Impl> impl_;
};

/// A host program's threads. Calls that are given one start no threads of their own.
class KPLANE_API Executor {
 public:
  /// A piece of a call. It throws nothing, and never waits for another piece.
  struct Task {
    void (*function)(void* context, int index);
    void* context;

    void operator()(int index) const { function(context, index); }
  };

  virtual ~Executor() = default;

  /// The most tasks that are worth running at once.
  virtual int threads() const = 0;

  /// Runs task(0) … task(count − 1), once each, on any threads and in any order. Returns when all
  /// have returned.
  virtual void run(int count, Task task) = 0;
};

/// While this lives, all of kplane's work for this thread uses these, constructors too. Null leaves
/// one as it is. A call's own options come first.
class KPLANE_API ResourceScope {
 public:
  /// Throws if another thread is using the workspace.
  ResourceScope(Workspace* workspace, Executor* executor);
  ~ResourceScope();
  ResourceScope(const ResourceScope&) = delete;
  ResourceScope& operator=(const ResourceScope&) = delete;

  struct KPLANE_INTERNAL Lane;

  /// What a thread works with. For the library's own use.
  struct Lent {
    Workspace::Impl* workspace = nullptr;
    Lane* lane = nullptr;
    Executor* executor = nullptr;
  };

 private:
  Lent outer_;
};

}  // namespace kplane
