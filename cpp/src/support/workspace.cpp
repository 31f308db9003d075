#include "support/workspace.hpp"

#include <bit>

#include "support/errors.hpp"

namespace kplane {
namespace {

/// The largest buffer that a thread's own lane keeps.
constexpr std::size_t kKeptBytes = std::size_t{4} << 20;

constinit thread_local Lent this_threads{};

Lane& own_lane() {
  thread_local Lane lane;
  return lane;
}

void* reserve_own(Buffer& buffer, std::size_t bytes) {
  if (buffer.size() < bytes) buffer.allocate(bytes, nullptr);
  return buffer.data();
}

}  // namespace

Lent& lent() { return this_threads; }

void* Workspace::Impl::reserve(Lane& lane, int buffer, std::size_t bytes) {
  if (strict && &lane != &caller) {
    auto& most = needed[buffer];
    for (std::size_t known = most; known < bytes && !most.compare_exchange_weak(known, bytes);) {
    }
  }
  Buffer& memory = lane.buffers[buffer];
  if (!source) return reserve_own(memory, bytes);
  if (memory.size() < bytes) {
    const std::scoped_lock lock(source_mutex);
    memory.allocate(bytes, source);
  }
  return memory.data();
}

void Workspace::Impl::begin_loop(int threads) {
  while (std::ssize(helpers) < threads) helpers.emplace_back();
}

void Workspace::Impl::end_loop(int threads) {
  for (int buffer = 0; strict && buffer < Lane::kBuffers; ++buffer) {
    const std::size_t bytes = needed[buffer];
    if (bytes == 0) continue;
    for (int k = 0; k < threads; ++k) reserve(helpers[k], buffer, bytes);
    needed[buffer] = 0;
  }
}

Workspace::Workspace(std::pmr::memory_resource* source)
    : impl_(std::make_unique<Impl>(true, source)) {}

Workspace::~Workspace() = default;

std::size_t Workspace::bytes() const {
  std::size_t total = 0;
  const auto add = [&](const Lane& lane) {
    for (const Buffer& buffer : lane.buffers) total += buffer.size();
  };
  add(impl_->caller);
  for (const Lane& lane : impl_->helpers) add(lane);
  return total;
}

ResourceScope::ResourceScope(Workspace* workspace, Executor* executor) : outer_(this_threads) {
  if (workspace && workspace->impl_.get() != outer_.workspace) {
    Workspace::Impl& impl = *workspace->impl_;
    require(!impl.busy.exchange(true),
            "the workspace is in use by another call: give each thread its own");
    this_threads.workspace = &impl;
    this_threads.lane = &impl.caller;
  }
  if (executor) this_threads.executor = executor;
}

ResourceScope::~ResourceScope() {
  if (this_threads.workspace != outer_.workspace) this_threads.workspace->busy = false;
  this_threads = outer_;
}

Loan::Loan(std::size_t bytes) {
  if (bytes == 0) return;
  const auto [workspace, lent_lane, executor] = this_threads;
  Lane& lane = workspace ? *lent_lane : own_lane();
  const int buffer = std::countr_one(lane.taken);
  if (buffer == Lane::kBuffers) throw std::logic_error("calls are nested too deeply");
  workspace ? workspace->reserve(lane, buffer, bytes) : reserve_own(lane.buffers[buffer], bytes);
  lane.taken |= 1U << buffer;
  lane_ = &lane, buffer_ = buffer, kept_ = workspace || bytes <= kKeptBytes;
}

Loan::~Loan() {
  if (!lane_) return;
  lane_->taken &= ~(1U << buffer_);
  if (!kept_) lane_->buffers[buffer_].release();
}

Loan& Loan::operator=(Loan&& other) noexcept {
  std::swap(lane_, other.lane_);
  std::swap(buffer_, other.buffer_);
  std::swap(kept_, other.kept_);
  return *this;
}

// A plan's workspace leaves this to the thread, whose memory is warm before the plan's first call.
void* thread_scratch(std::size_t bytes) {
  const auto [workspace, lane, executor] = this_threads;
  return workspace && workspace->strict
             ? workspace->reserve(*lane, Lane::kKernelBuffer, bytes)
             : reserve_own(own_lane().buffers[Lane::kKernelBuffer], bytes);
}

ScratchAside::ScratchAside() { held_.swap(own_lane().buffers[Lane::kKernelBuffer]); }

ScratchAside::~ScratchAside() { held_.swap(own_lane().buffers[Lane::kKernelBuffer]); }

WorkspacePool::Lease::Lease(const WorkspacePool& pool) : pool_(pool) {
  if (this_threads.workspace) return;
  for (auto& slot : pool.idle_) {
    if (slot.load(std::memory_order_relaxed)) workspace_ = slot.exchange(nullptr);
    if (workspace_) break;
  }
  if (!workspace_) workspace_ = new Workspace::Impl(false, nullptr);
  this_threads.workspace = workspace_;
  this_threads.lane = &workspace_->caller;
}

WorkspacePool::Lease::~Lease() {
  if (!workspace_) return;
  this_threads.workspace = nullptr;
  this_threads.lane = nullptr;
  for (auto& slot : pool_.idle_) {
    if (Workspace::Impl* empty = nullptr; slot.compare_exchange_strong(empty, workspace_)) return;
  }
  delete workspace_;
}

WorkspacePool::~WorkspacePool() {
  for (auto& slot : idle_) delete slot.load();
}

}  // namespace kplane
