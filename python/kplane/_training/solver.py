"""The outer loop of sliding Frank–Wolfe."""

from collections.abc import Iterator

import numpy as np

from .merge import merge
from .model import TINY, Iterate, lengths
from .problem import Problem
from .search import Peaks, Search
from .slide import slide
from .weights import solve_weights

# How much λ can fall from one quick round to the next.
RATIO = 2.5


class Solver:
    """One iterate, `now`, which starts from the best polynomial and follows λ downwards.

    Each search climbs from at least `starts` candidates.
    """

    def __init__(
        self, problem: Problem, rng: np.random.Generator, max_atoms: int, starts: int
    ) -> None:
        self.problem, self._rng, self._max_atoms, self._starts = problem, rng, max_atoms, starts
        self.now = solve_weights(problem, problem.empty_model(), 0.0, steps=25)
        self.certificate, self.converged = np.inf, False

    def search(self, thorough: bool = False) -> Peaks:
        """Look for new atoms, and for more of them as the network grows."""
        search, count = Search(self.problem, self.now, self._rng), self.now.size // 2
        if thorough:
            return search.peaks(max(32, count), max(1024, 4 * count), steps=40)
        return search.peaks(max(self._starts, count), max(256, 4 * count), steps=12)

    def step(self, lam: float, evaluations: int) -> None:
        """Take one quick round, as is enough on the way to a lower λ."""
        self._grow(self.search() if self.now.size < self._max_atoms else None, lam, steps=2)
        self.now = self._refined(self.now, lam, evaluations, tol=1e-3, steps=2)
        self.certificate, self.converged = np.inf, False

    def solve(self, lam: float, tol: float, max_rounds: int) -> Iterator[None]:
        """Take rounds until the certificate is within `tol` of 1, or the objective stalls.

        This yields before each round, with `certificate` and `converged` true of `now`.
        """
        history = []
        for number in range(max_rounds + 1):
            self._simplify(lam, 10.0 ** -(2 + number % 3), tol / 100)
            history.append(self.now.objective(lam))
            stalled = number > 4 and history[-6] - history[-1] <= tol * lam * self.now.seminorm
            last = stalled or number == max_rounds
            peaks = self.search()
            if last or peaks.heights.max() <= 1.2 * lam:
                self._settle(lam, tol)
                peaks = self.search(thorough=True)
            self.certificate = max(float(peaks.heights.max()), self._own_height()) / lam
            self.converged = self.certificate <= 1 + tol and self.now.settled
            yield
            if self.converged or last or (self.certificate <= 1 and not self.now.size):
                return
            self._grow(peaks, lam)
            # Sliding goes on only while it pays about as well as new atoms did.
            gain = (history[-1] - self.now.objective(lam)) / (lam * self.now.seminorm + TINY)
            self.now = self._refined(self.now, lam, 200, max(tol / 100, gain))

    def _settle(self, lam: float, tol: float) -> None:
        """Finish the weights, where Newton's steps had only a stand-in for the curvature."""
        if not self.now.settled or self._own_height() > (1 + tol / 4) * lam:
            model = slide(self.problem, self.now, lam, 200, tol**2 / 1e3, pinned=True)
            self.now = solve_weights(self.problem, model, lam)

    def _own_height(self) -> float:
        """Return the largest |η| at the atoms in use, which a search might miss."""
        found = self.problem.correlate(self.now.model.planes, self.now.state.slopes)
        return float(lengths(found).max(initial=0))

    def _grow(self, peaks: Peaks | None, lam: float, steps: int = 8) -> None:
        model = self.now.model
        if peaks is not None:
            room = min(int((peaks.heights > lam).sum()), self._max_atoms - self.now.size)
            model = model.extended(peaks.planes[np.argsort(-peaks.heights)[:room]])
        self.now = solve_weights(self.problem, model, lam, steps)

    def _refined(
        self, start: Iterate, lam: float, evaluations: int, tol: float, steps: int = 8
    ) -> Iterate:
        if not start.size and start.settled:
            return start
        model = slide(self.problem, start, lam, evaluations, tol)
        return solve_weights(self.problem, model, lam, steps)

    def _simplify(self, lam: float, gap: float, tol: float) -> None:
        """Merge atoms that are alike, if that costs no more than `tol` times the penalty."""
        now, model = self.now, merge(self.problem, self.now, gap)
        if len(model.planes) < now.size:
            merged = self._refined(solve_weights(self.problem, model, lam), lam, 200, tol)
            if merged.objective(lam) <= now.objective(lam) + tol * lam * now.seminorm:
                self.now = merged
