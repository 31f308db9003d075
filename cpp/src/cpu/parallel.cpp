#include "cpu/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "support/errors.hpp"
#include "support/workspace.hpp"

namespace kplane {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kMaxThreads = 1024;
// A transform is a chain of short loops: waking a thread for each would cost more than the loop.
constexpr auto kSpinTime = 100us;
constexpr auto kInterruptInterval = 50ms;

struct Job;

struct ThreadState {
  Job* job = nullptr;  // the loop whose task this thread is in
  void (*check_interrupt)() = nullptr;
  Clock::time_point last_check;
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): constinit runs no code
constinit thread_local ThreadState this_thread{};

/// Unwinds a task whose loop has already failed on another thread.
struct Cancelled : std::exception {};

void poll_interrupt() {
  ThreadState& state = this_thread;
  if (!state.check_interrupt) return;
  const auto now = Clock::now();
  if (now - state.last_check < kInterruptInterval) return;
  state.last_check = now;
  const ScratchAside aside;  // a signal handler may make a call of its own
  state.check_interrupt();
}

struct Job {
  Index count;
  void (*run)(const void*, Index);
  const void* task;
  int helpers;
  Workspace::Impl* workspace;
  std::exception_ptr error{};
  std::atomic<bool> failed{false};
  alignas(64) std::atomic<Index> next{0};

  template <class Step>
  void guard(const Step& step) {
    try {
      step();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }

  /// Each thread of the loop has its own number, from 0 to `helpers`.
  void work(int thread) {
    const Lending lending({workspace, workspace ? &workspace->helpers[thread] : nullptr});
    Job* const outer = std::exchange(this_thread.job, this);
    guard([&] {
      for (Index i = next++; i < count && !failed; i = next++) {
        run(task, i);
        poll_interrupt();
      }
    });
    this_thread.job = outer;
  }

  void run_on(Executor& executor) {
    const auto piece = [](void* self, int thread) {
      Job& job = *static_cast<Job*>(self);
      if (thread >= 0 && thread <= job.helpers) job.work(thread);
    };
    executor.run(helpers + 1, {piece, this});
    work(0);  // finds nothing left, unless the executor ran no piece
  }
};

/// Spins until `done()`, for at most kSpinTime. Returns whether it is done.
template <class Done>
bool spin_until(const Done& done) {
  const auto deadline = Clock::now() + kSpinTime;
  while (!done()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

class Pool {
 public:
  /// Runs the job with the workers' help, or alone if they are serving another caller.
  void run(Job& job) {
    if (busy_.exchange(true)) return job.work(0);
    spawn(job.helpers);
    job_ = &job;
    ++epoch_;
    if (sleepers_ > 0) {
      const std::scoped_lock lock(mutex_);
      wake_.notify_all();
    }
    job.work(0);
    job_ = nullptr;
    while (!spin_until([&] { return active_ == 0; })) {
      job.guard(poll_interrupt);
      std::unique_lock lock(mutex_);
      waiting_ = true;
      finished_.wait_for(lock, kInterruptInterval, [&] { return active_ == 0; });
      waiting_ = false;
    }
    busy_ = false;
  }

 private:
  void spawn(int workers) {
    try {
      for (; workers_ < workers; ++workers_) std::thread(&Pool::serve, this, workers_).detach();
    } catch (const std::system_error&) {
      return;  // the system allows no more threads: fewer give the same result
    }
  }

  [[noreturn]] void serve(int worker) {
    bool needed = true;
    for (std::uint64_t seen = 0;;) {
      const auto posted = [&] { return epoch_ != seen; };
      if (!needed || !spin_until(posted)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        wake_.wait(lock, posted);
        --sleepers_;
      }
      seen = epoch_;
      // The caller clears job_ and then waits for active_, so a job seen here is still alive.
      ++active_;
      Job* job = job_;
      needed = !job || worker < job->helpers;
      if (job && needed) job->work(worker + 1);
      if (--active_ == 0 && waiting_) {
        const std::scoped_lock lock(mutex_);
        finished_.notify_one();
      }
    }
  }

  std::atomic<bool> busy_{false};
  std::atomic<bool> waiting_{false};
  std::atomic<Job*> job_{nullptr};
  std::atomic<std::uint64_t> epoch_{0};
  std::atomic<int> active_{0};
  std::atomic<int> sleepers_{0};
  int workers_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable finished_;
};

// Never destroyed: its workers outlive static destructors. A forked child has none of those
// workers, and may have their locks, so it abandons the pool and starts another.
std::atomic<Pool*> current_pool{nullptr};
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool& pool() {
  Pool* existing = current_pool;
  if (existing) return *existing;
  auto fresh = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

int default_threads() {
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    const long count = std::strtol(text, nullptr, 10);
    if (count > 0) return int(std::min<long>(count, kMaxThreads));
  }
#ifdef __linux__
  if (cpu_set_t cpus; sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return std::clamp(int(std::thread::hardware_concurrency()), 1, kMaxThreads);
}

std::atomic<int> thread_count{0};

}  // namespace

void set_num_threads(Index count) {
  require(count >= 1 && count <= kMaxThreads, "the number of threads must be from 1 to ",
          kMaxThreads, ", got ", count);
  thread_count = int(count);
}

int get_num_threads() {
  if (int unset = 0; thread_count == unset) {
    thread_count.compare_exchange_strong(unset, default_threads());
  }
  return thread_count;
}

InterruptScope::InterruptScope(void (*check)())
    : outer_(std::exchange(this_thread.check_interrupt, check)) {
  this_thread.last_check = Clock::now();
}

InterruptScope::~InterruptScope() { this_thread.check_interrupt = outer_; }

void cpu::look_for_interruption() {
  if (this_thread.job && this_thread.job->failed) throw Cancelled();
  poll_interrupt();
}

int cpu::available_threads() {
  if (this_thread.job) return 1;
  const Executor* executor = lent().executor;
  return executor ? std::clamp(executor->threads(), 1, kMaxThreads) : get_num_threads();
}

void cpu::detail::run_tasks(Index count, void (*run)(const void*, Index), const void* task) {
  const int threads = int(std::min<Index>(available_threads(), count));
  if (threads <= 1) {
    for (Index i = 0; i < count; ++i) {
      run(task, i);
      look_for_interruption();
    }
    return;
  }
  const auto [workspace, lane, executor] = lent();
  if (workspace) workspace->begin_loop(threads);
  Job job{count, run, task, threads - 1, workspace};
  {
    // While this thread waits, a host's executor or a signal handler may give it another call.
    const Lending nothing({});
    executor ? job.run_on(*executor) : pool().run(job);
  }
  if (job.error) std::rethrow_exception(job.error);
  if (workspace) workspace->end_loop(threads);
}

}  // namespace kplane
