#include "call.hpp"

#include <algorithm>
#include <map>

#include "device/backend.hpp"
#include "staging.hpp"

namespace kplane {
namespace cuda {

struct Call::Workspace {
  int device = 0;
  cudaStream_t last_stream = nullptr;  // guarded by the registry, like the order of workspaces
  std::mutex mutex;
  Event done;
  std::deque<Memory> buffers;
  Memory fft_work;
  std::map<FftShape, FftPlan> plans;

  void clear() {
    buffers.clear();
    fft_work.release();
    plans.clear();
  }
};

namespace {

constexpr std::ptrdiff_t kWorkspacesPerDevice = 4;
constexpr std::size_t kMostPlans = 128;

constinit thread_local const Call* innermost = nullptr;

/// Never destroyed, because the CUDA runtime may shut down first.
struct Registry {
  std::mutex mutex;
  std::vector<Call::Workspace*> workspaces;  // the least recently used first

  static Registry& get() {
    static auto* const kRegistry = new Registry;
    return *kRegistry;
  }
};

Call::Workspace& find_workspace(int device, cudaStream_t stream) {
  Registry& registry = Registry::get();
  const std::scoped_lock lock(registry.mutex);
  auto& all = registry.workspaces;
  const auto here = [&](const auto* one) { return one->device == device; };
  auto found = std::ranges::find_if(
      all, [&](const auto* one) { return here(one) && one->last_stream == stream; });
  if (found == all.end()) {
    found = std::ranges::count_if(all, here) < kWorkspacesPerDevice
                ? all.insert(all.end(), new Call::Workspace)
                : std::ranges::find_if(all, here);
  }
  std::rotate(found, found + 1, all.end());
  Call::Workspace& workspace = *all.back();
  workspace.device = device, workspace.last_stream = stream;
  return workspace;
}

}  // namespace

Call::Call(Placement where)
    : scope_(where.device),
      device_(where.device),
      stream_(where.stream ? static_cast<cudaStream_t>(where.stream) : cudaStreamLegacy),
      outer_(innermost),
      workspace_(is_inner() ? outer_->workspace_ : find_workspace(device_, stream_)),
      lock_(workspace_.mutex, std::defer_lock),
      taken_(is_inner() ? outer_->taken_ : 0) {
  if (!is_inner()) {
    lock_.lock();
    workspace_.done.hold(stream_);
  }
  innermost = this;
}

Call::~Call() {
  innermost = outer_;
  if (is_inner()) return;
  cudaEventRecord(workspace_.done.handle(), stream_);
  // The call may have run out of memory, and should then leave none tied up.
  if (std::uncaught_exceptions() > exceptions_) workspace_.clear();
}

void* Call::take_bytes(std::size_t bytes) {
  if (taken_ == workspace_.buffers.size()) workspace_.buffers.emplace_back();
  return workspace_.buffers[taken_++].reserve(bytes);
}

void Call::fft(const FftShape& shape, void* in, void* out, int direction) {
  auto& plans = workspace_.plans;
  if (plans.size() >= kMostPlans && !plans.contains(shape)) plans.clear();
  const FftPlan& plan = plans.try_emplace(shape, shape).first->second;
  plan.run(in, out, direction, workspace_.fft_work.reserve(plan.work_bytes()), stream_);
}

void with_memory(std::size_t bytes, Placement where, const std::function<void(std::byte*)>& work) {
  Call call(where);
  work(call.take<std::byte>(Index(bytes)));
}

}  // namespace cuda

void free_device_memory() {
  cuda::free_staging_memory();
  cuda::Registry& registry = cuda::Registry::get();
  const std::scoped_lock lock(registry.mutex);
  for (cuda::Call::Workspace* workspace : registry.workspaces) {
    const cuda::DeviceScope scope(workspace->device);
    const std::scoped_lock own(workspace->mutex);
    workspace->clear();
  }
}

}  // namespace kplane
