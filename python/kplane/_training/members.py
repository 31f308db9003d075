"""The networks that an estimator averages, and their paths over λ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from .._memory import Memory
from .._network import Network
from .._operators import FractionalLaplacian, Green
from .._running import advance, side_by_side
from .._runtime import get_num_threads
from .._shapes import Float64Array
from .losses import Loss
from .model import Iterate, Model
from .problem import Problem, Sample
from .smoother import Smoother
from .solver import RATIO, Solver
from .units import composed

# Atoms with any frames, atoms whose frames are coordinate axes, the skip connection alone, or
# the smoothing spline.
type Kind = Literal["free", "aligned", "linear", "dense"]

_STAGES = 24
_MOST_SHARED_ROWS = 40_000


class Architecture(NamedTuple):
    """What networks must share to add up to one: an activation, and a stretch of each feature."""

    rank: int
    degree: int  # 1 for the norm r, 2 for the thin-plate r² log r
    # (folds, d): a first fit's mean square derivatives. A fold may use only its own row, or the
    # stretch would have seen the rows that judge it.
    slopes: Float64Array

    @property
    def green(self) -> Green:
        return FractionalLaplacian(self.rank + self.degree).green(self.rank, normalized=True)

    @property
    def stretch(self) -> Float64Array:
        slopes = self.slopes.mean(axis=0)
        roots: Float64Array = (slopes / (slopes.mean() or 1) + 1e-4) ** 0.25
        return roots / float(np.sqrt(np.mean(roots**2)))

    def for_fold(self, fold: int) -> "Architecture":
        return self._replace(slopes=self.slopes[[fold % len(self.slopes)]])


@dataclass(frozen=True)
class Setting:
    """What all the fits of one estimator share. None is a choice left to the data."""

    loss: Loss
    rank: int | None
    lam: float | None
    ridge: float | None
    networks: int | None
    max_atoms: int | None
    memory: Memory
    rng: np.random.Generator
    bar: Any

    @property
    def most_networks(self) -> int:
        if self.max_atoms is None:
            return self.networks or 8
        return max(1, min(self.networks or 1, self.max_atoms))

    @property
    def atoms_each(self) -> int:
        return 2**62 if self.max_atoms is None else self.max_atoms // self.most_networks

    def run[T](self, tasks: Sequence[Callable[[], T]], sample: Sample) -> list[T]:
        """Run fits to this sample. Small ones cannot keep the threads busy, so each gets one."""
        small = self.memory.gpu is None and len(sample.X) * get_num_threads() <= _MOST_SHARED_ROWS
        return list(side_by_side(tasks, small))

    def levels(self, kind: Kind) -> Float64Array:
        """Return the λ of each stage of a path. On standardised data these cover every need."""
        levels = (1e3 if kind == "linear" else 0.1) / RATIO ** np.arange(_STAGES)
        if self.lam is None:
            return levels
        return np.append(levels[levels > self.lam], max(self.lam, levels[-1]))

    def ridge_at(self, lam: float, kind: Kind, sample: Sample) -> float:
        """Beside atoms, a ridge is needed where features outnumber rows, or classes separate."""
        if self.ridge is not None:
            return self.ridge
        count, d = sample.X.shape
        return lam if kind == "linear" else lam * max(d / count, 0 if self.loss.quadratic else 10)


class Member:
    """One network on its way down the path.

    `work` is about the nanoseconds that it has taken on two cores. It is counted, not timed, so
    that a budget gives the same result on every machine.
    """

    def __init__(
        self,
        setting: Setting,
        sample: Sample,
        form: Architecture,
        kind: Kind,
        max_atoms: int,
        rng: np.random.Generator,
    ) -> None:
        self._setting, self._sample, self._kind, self._stretch = setting, sample, kind, form.stretch
        stretched, aligned = sample._replace(X=sample.X * self._stretch), kind == "aligned"
        problem = Problem(stretched, form.green, setting.loss, form.degree, setting.memory, aligned)
        problem.ridge = setting.ridge_at(setting.levels(kind)[0], kind, sample)
        self.problem, self.model, self.work = problem, problem.empty_model(), 0.0
        atoms = 0 if kind == "linear" else max_atoms
        self._method = (
            Smoother(problem, sample) if kind == "dense" else Solver(problem, rng, atoms, starts=8)
        )

    def step(self, lam: float) -> None:
        """Set `model`, and its `values` at the sample."""
        problem, method = self.problem, self._method
        if isinstance(method, Smoother):
            self.model = method.model(lam)
            self.values = problem.evaluate(self.model).values
        else:
            evaluations = 45 if problem.moves.turning else 15
            problem.ridge = self._setting.ridge_at(lam, self._kind, self._sample)
            method.step(lam, evaluations)
            self.model, self.values = method.now.model, method.now.state.values
            self.work += _work_of_round(problem, method.now, evaluations)
        advance(self._setting.bar, rank=problem.green.rank, lam=lam, atoms=len(self.model.planes))

    def follow(self, stages: int) -> Model:
        """Return the model at the end of so many stages. A spline needs none of those before."""
        levels = self._setting.levels(self._kind)[:stages]
        for lam in levels[-1:] if isinstance(self._method, Smoother) else levels:
            self.step(lam)
        return self.model

    def network(self, model: Model | None = None) -> Network:
        """Return a model, by default the current one, as a function of the sample's features."""
        network = self.problem.network(model or self.model)
        return composed(network, np.zeros(len(self._stretch)), 1 / self._stretch)


def _work_of_round(problem: Problem, now: Iterate, evaluations: int) -> float:
    m, d, terms = problem.green.rank, problem.dim, problem.basis.shape[1]
    pair = 16 + min(m * d if m < d else d, 64) + 2 * now.model.weights.shape[1]
    pair *= problem.points_for(now.model, now.state).array.dtype.itemsize / 64
    each_pass = now.size * pair + 2 * terms + 30
    return float(problem.count * ((evaluations + 25) * each_pass + (now.size + terms) ** 2 / 5))
