"""Regularised least squares, for few, noisy or incomplete views."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arguments import as_integer
from .._calls import TO_VOLUME
from .._memory import Memory
from .._places import ArrayIn, ArrayOut, locate
from .._running import advance, progress_bar
from .._shapes import Float64Array, as_shaped, require_broadcast
from .._slabs import Slab, SlabStream, streams
from .._transform import KPlaneTransform
from .scan import Scan, measured_shares
from .solve import Model, Run, choose_lam, solve

# Total variation joins a tilt series' layers, so its slabs overlap by this many on either side.
_HALO = 8


class History(NamedTuple):
    """The objective, shaped (n, *batch), after each of n numbers of iterations."""

    iterations: NDArray[np.int64]
    objective: Float64Array


@dataclass(frozen=True)
class Reconstruction:
    """A volume, and how it was reached. Unless it has `converged`, it is the best iterate.

    `change` is how far the last fifth of the run moved it, relative to its norm.
    """

    volume: ArrayOut
    lam: float
    objective: float | Float64Array
    converged: bool
    iterations: int
    change: float
    history: History


@dataclass(frozen=True)
class _Settings:
    model: Model
    lam: float | None
    tol: float
    max_iter: int
    callback: Callable[[Reconstruction], object] | None
    bar: Any
    is_part: bool = False  # of a stack, in which a slab may be all dead rows


def reconstruct(
    op: KPlaneTransform,
    g: ArrayIn,
    penalty: Literal["tikhonov", "tv"] = "tikhonov",
    lam: float | Literal["auto"] = "auto",
    *,
    tol: float = 1e-3,
    nonnegative: bool = False,
    weights: ArrayIn = None,
    mask: ArrayIn = None,
    x0: ArrayIn = None,
    max_iter: int = 2000,
    callback: Callable[[Reconstruction], object] | None = None,
    progress: bool | None = None,
    out: ArrayOut | None = None,
) -> Reconstruction:
    """Minimise ½ Σ weights · (op(f) - g)², plus lam/2 · ‖f‖² or lam · TV(f).

    `g` is a NumPy or CuPy array. Its leading axes are a batch of separate problems with one λ.

    Parameters
    ----------
    penalty
        "tikhonov", or "tv" for the isotropic total variation.
    lam
        "auto" chooses the λ that best predicts a seventh of the views from the others.
    tol
        The run ends when its last fifth has moved the volume by less than this share of its norm.
    nonnegative
        Keeps f ≥ 0.
    weights, mask
        Broadcast against `g`. Where they are 0 or false, `g` may hold NaN.
    x0
        A starting guess.
    max_iter
        If it is reached, there is a warning, and the best iterate is returned.
    callback
        Is given the result so far, at each entry of the history. A true answer ends the run.
    progress
        Whether to show a bar. By default, long runs on a terminal do.
    out
        Takes the volume. With an h5py data set or a memory map here or as `g`, a batch or a tilt
        series goes through in slabs. The history is then that of the slab that took longest.
    """
    if not isinstance(op, KPlaneTransform):
        raise ValueError(f"op must be a KPlaneTransform, got {type(op)}")
    if not isinstance(penalty, str) or penalty not in ("tikhonov", "tv"):
        raise ValueError(f"penalty must be 'tikhonov' or 'tv', got {penalty!r}")
    given = None if isinstance(lam, str) else float(as_shaped(lam, (), "lam"))
    if not (lam == "auto" if given is None else 0 <= given < math.inf):
        raise ValueError(
            f"lam must be 'auto', or a finite number that is not negative, got {lam!r}"
        )
    if not 0 <= as_shaped(tol, (), "tol") < 1:
        raise ValueError(f"tol must be from 0 to less than 1, got {tol}")
    if as_integer(max_iter, "max_iter") < 1:
        raise ValueError(f"max_iter must be at least 1, got {max_iter}")
    if not (callback is None or callable(callback)):
        raise ValueError(f"callback must be callable, got {callback!r}")

    with progress_bar(progress, "steps") as bar:
        settings = _Settings(Model(penalty, bool(nonnegative)), given, tol, max_iter, callback, bar)
        run = _in_slabs if streams(g, out) else _in_memory
        result = run(op, g, weights, mask, x0, out, settings)
    if not result.converged and result.iterations >= max_iter:
        message = (
            f"reconstruct has not converged in {result.iterations} iterations: the volume still "
            f"moves by {result.change:.2g}, and tol is {tol:g}. The best iterate is returned"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return result


def _in_memory(
    op: KPlaneTransform,
    g: ArrayIn,
    weights: ArrayIn,
    mask: ArrayIn,
    x0: ArrayIn,
    out: Any,
    settings: _Settings,
) -> Reconstruction:
    with Memory(g) as memory:
        scan = Scan(memory, op, g, weights, mask)
        if scan.is_blind and not settings.is_part:
            raise ValueError("weights and mask must leave a measurement, but are all zero")
        if out is not None:
            locate(g).target(scan.shape, scan.dtype, out)  # refuses it before the work is done
        system, model, lam = scan.system, settings.model, settings.lam
        if not len(system.data):
            none = np.empty((0, *scan.batch))
            empty = memory.empty(scan.shape, scan.dtype) if out is None else out
            return Reconstruction(
                empty, lam or 0, none.sum(0), True, 0, 0, History(np.empty(0, int), none)
            )
        start, unit = None if x0 is None else scan.start(x0), scan.lam_units[model.penalty]

        def show(run: Run) -> None:
            advance(settings.bar, change=run.change)

        if lam is None:
            chosen, start = choose_lam(system, model, start, settings.max_iter, show)
            lam = chosen * unit

        def result(run: Run) -> Reconstruction:
            objectives = scan.energy * np.reshape(run.objectives, (-1, *scan.batch))
            objective = scan.energy * run.objective.reshape(scan.batch)
            history = History(np.array(run.steps), objectives)
            return Reconstruction(
                scan.volume(run.volume),
                lam,
                objective,
                run.converged,
                run.steps[-1],
                run.change,
                history,
            )

        def watch(run: Run) -> object:
            show(run)
            return settings.callback and settings.callback(result(run))

        # Beyond these, the penalty is all of the objective or none of it in any precision.
        own = min(lam / unit, 1e15) if lam / unit > 1e-20 else 0
        final = result(solve(system, model, own, start, settings.tol, settings.max_iter, watch))
        if out is None:
            return final
        out[...] = final.volume
        return replace(final, volume=out)


def _in_slabs(
    op: KPlaneTransform,
    g: ArrayIn,
    weights: ArrayIn,
    mask: ArrayIn,
    x0: ArrayIn,
    out: Any,
    settings: _Settings,
) -> Reconstruction:
    stream = SlabStream(op, g, out, TO_VOLUME, _HALO * (settings.model.penalty == "tv"), share=0.25)
    views, volume = stream.batch + op._views_shape, stream.batch + op.shape
    for name, array, shape in (
        ("weights", weights, views),
        ("mask", mask, views),
        ("x0", x0, volume),
    ):
        require_broadcast(np.shape(array), shape, name)

    def part(array: ArrayIn, slab: Slab) -> ArrayIn:
        return stream.part(array, slab.source, views)

    def used(slab: Slab) -> NDArray[Any]:
        """Check the rest of a slab's input too, while nothing is written."""
        if x0 is not None and not np.isfinite(stream.part(x0, slab.span, volume)).all():
            raise ValueError("x0 must be finite")
        shape = np.broadcast_to(0, views)[slab.source].shape
        return measured_shares(part(weights, slab), part(mask, slab), shape) > 0

    stream.require_finite(used)

    def run(slab: Slab, settings: _Settings) -> Reconstruction:
        start = stream.part(x0, slab.span, volume)
        return _in_memory(
            slab.op, stream.read(slab), part(weights, slab), part(mask, slab), start, None, settings
        )

    middle = stream.middle()
    if middle is None:
        return _in_memory(op, g, weights, mask, x0, None, settings)
    # The middle slab chooses λ for all.
    slowest = first = run(middle, replace(settings, is_part=settings.lam is not None))
    converged = first.converged
    for slab in stream:
        result = (
            first if slab is middle else run(slab, replace(settings, lam=first.lam, is_part=True))
        )
        stream.write(slab, result.volume)
        converged &= result.converged
        slowest = max(slowest, result, key=lambda one: one.iterations)
    return replace(slowest, volume=out, converged=converged)
