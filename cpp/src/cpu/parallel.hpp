// Parallel loops on one small, fork-safe thread pool, or on a host program's executor.
#pragma once

#include <algorithm>

#include "kplane/runtime.hpp"
#include "support/integers.hpp"

namespace kplane::cpu {

namespace detail {
void run_tasks(Index count, void (*run)(const void*, Index), const void* task);
}

/// Runs task(0) … task(count − 1), started in that order, and returns when all are done.
///
/// A loop inside a task runs on that task's thread, unless the outer loop has a single task. So
/// does a loop that finds the pool busy with another caller. The first exception cancels the tasks
/// that have not started, and is thrown again here. Interruption is noticed between tasks, at any
/// depth, so keep the innermost ones short.
template <class Task>
void parallel_for(Index count, const Task& task) {
  detail::run_tasks(
      count, [](const void* erased, Index i) { (*static_cast<const Task*>(erased))(i); }, &task);
}

/// Runs task(begin, end) over [0, count) in blocks. Blocks do not depend on the thread count, so
/// neither does a sum that is taken block by block.
template <class Task>
void parallel_blocks(Index count, Index block, const Task& task) {
  block = std::max<Index>(block, 1);
  parallel_for(ceil_div(count, block),
               [&](Index i) { task(i * block, std::min(count, (i + 1) * block)); });
}

/// For long stretches of work between tasks, or within one. It throws if the call is interrupted,
/// or if the loop that it is in has failed.
void look_for_interruption();

/// The same for each turn of a loop whose turns are short.
inline void look_now_and_then(Index turn) {
  if (turn % 256 == 255) look_for_interruption();
}

/// How many threads a loop started here would use: 1 inside a task.
int available_threads();

/// Like `parallel_blocks`, for tasks that hold parallel loops of their own. A few large tasks run
/// one after another, so that those loops get the threads.
template <class Task>
void share_out(Index count, Index block, bool large, const Task& task) {
  if (!large || ceil_div(count, block) >= 4 * available_threads())
    return parallel_blocks(count, block, task);
  for (Index begin = 0; begin < count; begin += block) task(begin, std::min(count, begin + block));
}

}  // namespace kplane::cpu
