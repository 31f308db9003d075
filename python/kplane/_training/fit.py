"""Minimisation of loss + λ · seminorm over the native space."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import as_float64, as_seed
from .._memory import Memory
from .._network import Network
from .._operators import Green
from .._places import ArrayIn
from .._running import advance, one_blas_thread, progress_bar
from . import inputs
from .problem import Problem, Sample
from .solver import RATIO, Solver
from .units import Units
from .weights import solve_weights


@dataclass(frozen=True)
class FitResult:
    """A network, and how near it is to the minimum at `lam`.

    `certificate` is the largest |η| / λ that a search found. It is 1 or less at a minimiser. A
    search can miss a peak, so this is an estimate from below, and no proof. `converged` says that
    it is within `tol` of 1, and that the weights and the polynomial are optimal for the atoms.
    """

    network: Network
    lam: float
    objective: float
    certificate: float
    converged: bool


class Options(TypedDict, total=False):
    """The settings that `fit` describes."""

    degree: int | None
    loss: str
    seed: int | None
    sample_weight: ArrayIn
    delta: float
    ridge: float
    max_atoms: int | None
    tol: float
    max_rounds: int
    progress: bool | None
    callback: Callable[[FitResult], object] | None


def fit(X: ArrayIn, y: ArrayIn, green: Green, lam: float, **options: Unpack[Options]) -> FitResult:
    """Minimise mean(loss) + lam · Σ ‖v_n‖ over all networks of `green`, on the data as given.

    `X` is (M, d), and `y` is (M,) or (M, q). If `X` is on a GPU, the passes over it run there.
    `lam=0` gives the interpolant of least seminorm.

    Parameters
    ----------
    degree
        Of the unpenalised polynomial. The default is the operator's null degree.
    loss
        "squared" (r² / 2, the default), "huber" or "logistic".
    seed
        Fixes the search for atoms.
    sample_weight
        Makes the mean a weighted one.
    delta
        Where the Huber loss turns linear, in the units of `y`. The default is 1.
    ridge
        Adds ridge · |c|² / 2, for the non-constant coefficients c in standardised features.
    max_atoms
        A cap on the network's size.
    tol
        How far above 1 the certificate may end. The default is 1e-3.
    max_rounds
        Of search and refinement at `lam`. The default is 100.
    progress
        Whether to show a bar. By default, long fits on a terminal do.
    callback
        Is given the result so far after each round. A true answer ends the fit. On the
        way down to `lam` there is no certificate yet, and it is given as infinity.
    """
    return fit_path(X, y, green, [inputs.as_number(lam, "lam")], **options)[0]


def fit_path(
    X: ArrayIn, y: ArrayIn, green: Green, lams: ArrayLike | None = None, **options: Unpack[Options]
) -> list[FitResult]:
    """Return `fit` at each λ, in the order given. Each fit starts from that at the next larger λ.

    The default is ten values, from the least that needs no atom down to a thousandth of that. If
    the callback ends the path, the values that were not reached are left out.
    """
    with one_blas_thread(), Memory(X) as memory:
        path = _Path(X, y, green, memory, **options)
        values = np.geomspace(1, 1e-3, 10) * path.first_lam if lams is None else lams
        values = as_float64(values, "lams")
        if values.ndim != 1:
            raise ValueError(f"lams must be a sequence of numbers, got shape {values.shape}")
        return path.follow([inputs.as_number(value, "lam") for value in values])


class _Path:
    """A solver in its own units, and the user's view of it."""

    def __init__(
        self,
        X: ArrayIn,
        y: ArrayIn,
        green: Green,
        memory: Memory,
        *,
        degree: int | None = None,
        loss: str = "squared",
        seed: int | None = None,
        sample_weight: ArrayIn = None,
        delta: float = 1.0,
        ridge: float = 0.0,
        max_atoms: int | None = None,
        tol: float = 1e-3,
        max_rounds: int = 100,
        progress: bool | None = None,
        callback: Callable[[FitResult], object] | None = None,
    ) -> None:
        X, y = inputs.read_data(X, y)
        degree = inputs.read_degree(degree, green, X.shape[1])
        weights = inputs.read_weights(sample_weight, len(X))
        self._classifies, self._progress, self._callback = loss == "logistic", progress, callback
        self._tol = inputs.as_number(tol, "tol", positive=True)
        self._max_rounds = inputs.as_count(max_rounds, "max_rounds")
        cap = 2**62 if max_atoms is None else inputs.as_count(max_atoms, "max_atoms")

        y = inputs.read_labels(y) if self._classifies else y
        self._outputs = y.shape[1:]
        X, targets, shares = Sample(X, y.reshape(len(y), -1), weights).only(weights > 0)
        units = Units() if self._classifies else Units.of(targets, shares, degree >= 0)
        self._X, self._units = X, units
        delta = inputs.as_number(delta, "delta", positive=True)
        function = inputs.read_loss(loss, delta / units.scale)
        sample = Sample(X, units.apply(targets), shares)
        problem = Problem(sample, green, function, degree, memory)
        problem.ridge = inputs.as_number(ridge, "ridge")
        self._solver = Solver(problem, np.random.default_rng(as_seed(seed)), cap, starts=32)

        # Below this, η is rounding.
        self._floor = 1e-14 * problem.height + 1e-300
        self._level = max(float(self._solver.search().heights.max()), self._floor)

    @property
    def first_lam(self) -> float:
        peak = float(self._solver.search(thorough=True).heights.max())
        return max(peak, self._level) * self._units.scale

    def follow(self, lams: list[float]) -> list[FitResult]:
        if self._classifies and 0 in lams:
            raise ValueError("the logistic loss has no minimiser at lam=0: pass a positive lam")
        results: dict[float, FitResult] = {}
        with progress_bar(self._progress) as bar:
            for lam in sorted(set(lams), reverse=True):
                for _ in self._solve(lam / self._units.scale) if lam else self._interpolate():
                    level, solver = self._level * self._units.scale, self._solver
                    advance(bar, lam=level, atoms=solver.now.size, certificate=solver.certificate)
                    if self._callback is not None and self._callback(self._result(lam)):
                        results[lam] = self._result(lam)
                        return [results[lam] for lam in lams if lam in results]
                results[lam] = self._result(lam)
        return [results[lam] for lam in lams]

    def _descend(self, level: float) -> Iterator[None]:
        while self._level > level:
            self._level = max(self._level / RATIO, level)
            self._solver.step(self._level, evaluations=20)
            yield

    def _solve(self, level: float) -> Iterator[None]:
        level = max(level, self._floor)
        yield from self._descend(level)
        yield from self._solver.solve(level, self._tol, self._max_rounds)

    def _interpolate(self) -> Iterator[None]:
        """Lower λ until the values stop changing. They need not meet y, if points repeat."""
        solver, change = self._solver, 1.0
        while change > 1e-5 and self._level > self._floor:
            before = solver.now.state.values
            follow = self._solve if change < 1e-3 else self._descend
            yield from follow(max(self._level / RATIO**2, self._floor))
            change = float(abs(solver.now.state.values - before).max())
        if solver.certificate == np.inf:
            yield from self._solve(self._level)
        # From here on the atoms stay, residuals fall in step with λ, and η / λ drowns in rounding.
        solver.now = solve_weights(solver.problem, solver.now.model, 1e-4 * self._level)
        solver.converged &= change <= 1e-5 or not solver.now.size

    def _result(self, lam: float) -> FitResult:
        solver, scale = self._solver, self._units.scale
        problem, model = solver.problem, solver.now.model
        network = problem.network(model)
        # On a sharp cusp, the rounding of the offsets shows in the values.
        values = np.asarray(network(self._X, check_finite=False, device=problem.memory.gpu), float)
        cost = problem.state_of(values, model.coefficients).cost
        objective = scale * (scale * cost + lam * solver.now.seminorm)
        # A polynomial that separates the classes can always do better by growing.
        converged = solver.converged and not (self._classifies and objective < 1e-9)
        network = self._units.restore(network, self._outputs)
        return FitResult(network, lam, objective, solver.certificate, converged)
