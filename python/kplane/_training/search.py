"""The search for atoms that correlate with the residuals: the peaks of |η|."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._frames import sample_stiefel
from .._operators import FractionalLaplacian
from .._shapes import Float64Array
from .model import TINY, Iterate, lengths
from .problem import Problem


class Peaks(NamedTuple):
    """Planes, and |η| at each."""

    planes: Float64Array
    heights: Float64Array


class Search:
    """η at one iterate."""

    def __init__(self, problem: Problem, at: Iterate, rng: np.random.Generator) -> None:
        self._problem, self._known, self._rng = problem, at.model, rng
        self._points, self._slopes = problem.points_for(at.model, at.state), at.state.slopes

    def peaks(self, count: int, candidates: int, steps: int) -> Peaks:
        """Score the candidates, and take `steps` uphill from `count` of them."""
        problem, planes = self._problem, self._draw(candidates)
        found = self._points.correlate(planes, problem.green, self._slopes)
        # The very best tend to share one peak, so half of the starts are taken as they come.
        order, half = np.argsort(-lengths(found)), count // 2
        chosen = np.append(order[:half], np.sort(order[half : 4 * count])[: count - half])
        planes = self._ascend(planes[chosen], found[chosen], steps)
        if problem.green.operator.order - problem.green.rank <= 1.5:
            planes = np.concatenate([planes, self._snapped(planes)])
        return Peaks(planes, lengths(problem.correlate(planes, self._slopes)))

    def _draw(self, count: int) -> Float64Array:
        """Return planes through the points, more often through those that are fitted badly."""
        problem, rng = self._problem, self._rng
        pulls = lengths(self._slopes) + TINY
        sites = problem.sites[rng.choice(problem.count, count, p=pulls / pulls.sum())]
        sites[::4] += 0.3 * problem.moves.spread * rng.standard_normal(sites[::4].shape)
        frames = self._any_frames(count) if problem.moves.turning else self._aligned_frames(count)
        return np.concatenate([frames, frames @ sites[..., None]], axis=2)

    def _serving(self, count: int) -> Float64Array:
        """Return frames that are in use, for they are likely to serve at other offsets too."""
        sizes = self._known.sizes
        return self._known.planes[
            self._rng.choice(len(sizes), count, p=sizes / sizes.sum()), :, :-1
        ]

    def _any_frames(self, count: int) -> Float64Array:
        m, d = self._problem.green.rank, self._problem.dim
        frames = np.asarray(sample_stiefel(count, m, d, int(self._rng.integers(2**63))), float)
        if len(self._known.planes):
            frames[1::2] = self._serving(count // 2)
        return frames

    def _aligned_frames(self, count: int) -> Float64Array:
        m, d = self._problem.green.rank, self._problem.dim
        claims = self._rng.random((count, d))
        if len(self._known.planes):
            # Most of the axes of a frame in use win again.
            kept = self._rng.random((count // 2, d)) < 0.7
            claims[1::2] += kept * abs(self._serving(count // 2)).sum(axis=1)
        axes = np.sort(np.argpartition(-claims, m - 1)[:, :m])
        return (axes[..., None] == np.arange(d)).astype(float)

    def _ascend(self, planes: Float64Array, found: Float64Array, steps: int) -> Float64Array:
        problem = self._problem
        setting = problem.green._native, self._points, self._slopes, problem.moves.native
        return _core.ascend(*setting, planes, found, 2 * problem.radius, steps).reshape(
            planes.shape
        )

    def _snapped(self, planes: Float64Array) -> Float64Array:
        """Return each plane moved onto its nearest point, where η has a kink."""
        problem, frames, m = self._problem, planes[..., :-1], self._problem.green.rank
        distance = FractionalLaplacian(m + 1).green(m, normalized=True)
        nearest, block = np.empty(len(planes), int), max(16, 2**22 // problem.count)
        for first in range(0, len(planes), block):
            part = slice(first, first + block)
            matrix = self._points.matrix(planes[part], distance)
            nearest[part] = problem.memory.down(abs(matrix).argmin(axis=0))
        return np.concatenate([frames, frames @ problem.sites[nearest, :, None]], axis=2)
