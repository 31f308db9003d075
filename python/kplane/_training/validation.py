"""Cross-validation of one architecture: how far down each path to go, and in what blend."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from .._shapes import Float64Array
from .members import Architecture, Kind, Member, Setting
from .memory import Rows
from .problem import Problem, Sample

# Further folds are not run once this many rows have been held out.
_ENOUGH_HELD_OUT = 1000


class Trail(NamedTuple):
    """One kind of network along its path."""

    values: list[Float64Array]  # at the held-out rows, for each stage
    work: list[float]  # of one network, up to each stage
    slopes: Float64Array  # (folds, d): the mean square derivatives at the best stage
    cut_short: bool  # whether it was still gaining when it ran out of atoms or budget


class Part(NamedTuple):
    """One kind's place in a blend."""

    kind: Kind
    stage: int
    share: float


class Verdict(NamedTuple):
    error: float
    form: Architecture
    parts: list[Part]
    trails: dict[Kind, Trail]


class Validation:
    """Folds of a sample, with like targets spread evenly over them.

    Each path may take `budget` of work over all its folds.
    """

    def __init__(
        self, setting: Setting, sample: Sample, folds: int, max_atoms: int, budget: float
    ) -> None:
        self._setting, self._sample = setting, sample
        self.max_atoms, self.budget = max_atoms, budget
        count, rng = len(sample.X), setting.rng
        folds = min(folds, count)
        order = np.lexsort((rng.random(count), *sample.targets.T))
        dealt = rng.random((math.ceil(count / folds), folds)).argsort().ravel()[:count]
        used = min(folds, math.ceil(_ENOUGH_HELD_OUT * folds / count))
        self._folds = [order[dealt == fold] for fold in range(used)]
        self._held_out = sample.only(np.concatenate(self._folds))
        self._linear: dict[int, Trail] = {}

    def judge(self, form: Architecture, kinds: list[Kind]) -> Verdict:
        """Find the best blend, with one stage of each kind, and shares that are whole quarters."""
        if form.rank == self._sample.X.shape[1] and "free" in kinds:
            kinds = [kind for kind in kinds if kind != "aligned"]
        trails = {kind: self._trail(form, kind) for kind in kinds}
        pieces, blends = min(self._setting.most_networks, 4), []
        for chosen in itertools.combinations_with_replacement(kinds, pieces):
            shares = {kind: chosen.count(kind) / pieces for kind in chosen}
            parts = [Part(kind, len(trails[kind].work) - 1, shares[kind]) for kind in shares]
            blends.append(self._staged(parts, trails) if self._setting.lam is None else parts)
        parts = min(blends, key=lambda parts: self._blend_error(parts, trails))
        return Verdict(self._blend_error(parts, trails), form, parts, trails)

    def _error(self, values: Rows, rows: Problem | Sample) -> float:
        """For regression this is the mean of |r|^1.5. With r², a few rows would make the choice."""
        loss = self._setting.loss
        losses = abs(loss(values, rows.targets)[0].sum(axis=1)) ** (0.75 if loss.quadratic else 1)
        return float((losses @ rows.shares).sum())

    def _blend_error(self, parts: list[Part], trails: dict[Kind, Trail]) -> float:
        return self._error(np.sum([share * trails[kind].values[at] for kind, at, share in parts], 0), self._held_out)

    def _staged(self, parts: list[Part], trails: dict[Kind, Trail]) -> list[Part]:
        """Choose each part's stage in turn."""
        for i in [*range(len(parts))] * min(len(parts), 2):
            stages = range(len(trails[parts[i].kind].values))
            options = [[*parts[:i], parts[i]._replace(stage=at), *parts[i + 1 :]] for at in stages]
            parts = min(options, key=lambda parts: self._blend_error(parts, trails))
        return parts

    def _trail(self, form: Architecture, kind: Kind) -> Trail:
        if kind != "linear":
            return self._follow(form, kind)
        if form.degree not in self._linear:
            self._linear[form.degree] = self._follow(form, kind)
        return self._linear[form.degree]

    def _follow(self, form: Architecture, kind: Kind) -> Trail:
        """Go down the path on every fold, until the held-out error has stopped falling."""
        sample, setting, folds = self._sample, self._setting, self._folds
        rests = (sample.only(np.delete(np.arange(len(sample.X)), fold)) for fold in folds)
        members = [
            Member(setting, rest, form.for_fold(i), kind, self.max_atoms)
            for i, rest in enumerate(rests)
        ]
        values, work, lowest, idle, full = [], [], np.inf, 0, 0
        for lam in setting.levels(kind):
            for member in members:
                member.step(lam)
            networks = [member.network() for member in members]
            values.append(np.vstack([net(sample.X[folds[i]]) for i, net in enumerate(networks)]))
            work.append(max(member.work for member in members))
            error, size = self._error(values[-1], self._held_out), max(net.size for net in networks)
            if error < lowest:
                best = networks
            started = size > 0 or lam < 1e-3
            idle = 0 if error < 0.995 * lowest else idle + started
            lowest, full = min(lowest, error), full + (size >= 0.9 * self.max_atoms and size > 0)
            spent = full >= 2 or work[-1] * len(folds) > self.budget
            # A small network can sit on a plateau, and is cheap to follow further.
            stalled = idle >= (4 if size < 48 else 2)
            # Once the training rows are all but met, a lower λ changes little.
            misfit = max(self._error(m.solver.now.state.values, m.solver.problem) for m in members)
            if setting.lam is None and (spent or stalled or misfit < max(error / 100, 1e-6)):
                break
        slopes = [(net.gradient(sample.X[:1000]) ** 2).mean(axis=(0, 1)) for net in best]
        return Trail(values, work, np.array(slopes), spent and idle < 2)
