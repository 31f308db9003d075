"""What surrounds a long solve: BLAS on one thread, threads of its own, and a progress bar."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from . import _core

_lock = threading.Lock()
_fits = 0
_limits = contextlib.ExitStack()
_controller = functools.cache(ThreadpoolController)


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads spin between calls, and would take the cores from the kernels.

    The limit is the whole process's, so the last of several fits at once lifts it.
    """
    global _fits
    with _lock:
        if _fits == 0:
            _limits.enter_context(_controller().limit(limits=1, user_api="blas"))
        _fits += 1
    try:
        yield
    finally:
        with _lock:
            _fits -= 1
            if _fits == 0:
                _limits.close()


def side_by_side[T](tasks: Sequence[Callable[[], T]], wanted: bool = True) -> Iterator[T]:
    """Yield the results of tasks that spend most of their time without the GIL, in order.

    An error or Ctrl-C stops the other tasks at their next look for an interruption.
    """
    threads = min(_core.get_num_threads(), len(tasks))
    if threads < 2 or not wanted or _core.Crew.has_this_thread():
        yield from (task() for task in tasks)
        return
    crew = _core.Crew()

    def run(task: Callable[[], T]) -> T:
        with crew:
            return task()

    with ThreadPoolExecutor(threads) as pool:
        try:
            yield from pool.map(run, tasks)
        finally:
            crew.stop()


def interruptibly[T](task: Callable[[Any], T], array: Any) -> T:
    """Run a call of NumPy's that has no side effects. After Ctrl-C a long one ends on its own."""
    if array.nbytes < 1e7:
        return task(array)
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(task, array).result()
    finally:
        pool.shutdown(wait=False)


def progress_bar(progress: bool | None, unit: str = "rounds") -> Any:
    """Return a bar on standard error. For None it appears after 2 s, and only on a terminal."""
    disable = None if progress is None else not progress
    delay = 0 if progress else 2
    return tqdm(desc="kplane", unit=f" {unit}", disable=disable, delay=delay, leave=False)


def advance(bar: Any, **figures: float) -> None:
    """Count one step, and show these figures beside the count."""
    if not bar.disable:
        bar.set_postfix(figures, refresh=False)
        bar.update()
