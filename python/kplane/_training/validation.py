"""Cross-validation of one architecture: how far down each path to go, and in what blend."""

import itertools
import math
from collections.abc import Callable, Generator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._shapes import Float64Array
from .members import Architecture, Kind, Member, Setting
from .problem import Problem, Sample

# Further folds are not run once this many rows have been held out.
_ENOUGH_HELD_OUT = 1000


class Trail(NamedTuple):
    """One kind of network along its path."""

    values: list[Float64Array]  # at the held-out rows, for each stage
    work: list[float]  # of one network, up to each stage
    best: int  # the stage with the least error, or the last if λ is given
    slopes: Float64Array  # (folds, d): the mean square derivatives there
    cut_short: bool  # whether it was still gaining when it ran out of atoms or budget


class Part(NamedTuple):
    """One kind's place in a blend."""

    kind: Kind
    stage: int
    share: float

    def further(self, stages: int, trails: dict[Kind, Trail]) -> "Part":
        return self._replace(stage=min(self.stage + stages, len(trails[self.kind].work) - 1))


class Verdict(NamedTuple):
    error: float
    doubt: float  # about its standard error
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
        radial = form.rank == self._sample.X.shape[1]
        kinds = [kind for kind in kinds if kind != ("aligned" if radial else "dense")]
        trails = self._trails(form, kinds)
        pieces, blends = min(self._setting.most_networks, 4), []
        for chosen in itertools.combinations_with_replacement(kinds, pieces):
            shares = {kind: chosen.count(kind) / pieces for kind in chosen}
            parts = [Part(kind, trails[kind].best, shares[kind]) for kind in shares]
            blends.append(self._staged(parts, trails))
        losses = np.array([self._blend_losses(parts, trails) for parts in blends])
        errors = losses.sum(axis=1)
        lowest = losses[errors.argmin()]
        doubt = float(np.linalg.norm(lowest - self._held_out.shares * lowest.sum()))
        if not self._setting.loss.quadratic:  # a few confident mistakes, or none, make the error
            doubt = 3 * doubt + 6 / lowest.size
        # Where the rows cannot tell blends apart, an even one is the safer. Some kinds have to earn
        # their place: any beside a smoothing spline, and aligned atoms in a classifier.
        doubted = ["aligned"] * (not self._setting.loss.quadratic)
        doubted += ["free", "linear"] * ("dense" in kinds)
        unevenness = np.array(
            [sum(share * (share + (kind in doubted)) for kind, _, share in one) for one in blends]
        )
        best = int((errors + 2 * doubt * unevenness).argmin())
        return Verdict(float(errors[best]), doubt, form, blends[best], trails)

    def _losses(self, values: Float64Array, rows: Problem | Sample) -> Float64Array:
        """Return each row's part of the error.

        For regression that is about |r|^1.5. With r², a few rows would make every choice.
        """
        loss = self._setting.loss
        losses = abs(loss(values, rows.targets)) ** (0.75 if loss.quadratic else 1)
        return np.asarray(losses * rows.shares.T)

    def _blend_losses(self, parts: list[Part], trails: dict[Kind, Trail]) -> Float64Array:
        values = sum(share * trails[kind].values[stage] for kind, stage, share in parts)
        return self._losses(np.asarray(values), self._held_out)

    def _staged(self, parts: list[Part], trails: dict[Kind, Trail]) -> list[Part]:
        """Move the parts down their paths, since a blend bears a lower λ than any one alone.

        They move in turn for regression. Labels say too little for that, so there they move as one.
        """
        turns = [[part.kind] for part in parts] * 2 if self._setting.loss.quadratic else [[*trails]]
        for moving in turns:
            options = [
                [part.further(by * (part.kind in moving), trails) for part in parts]
                for by in range(5)
            ]
            parts = min(options, key=lambda parts: self._blend_losses(parts, trails).sum())
        return parts

    def _trails(self, form: Architecture, kinds: list[Kind]) -> dict[Kind, Trail]:
        """Take all kinds down their paths in step, so that there are many fits to share out."""
        trails: dict[Kind, Trail] = {}
        if form.degree in self._linear:
            trails["linear"] = self._linear[form.degree]
        paths = {kind: self._follow(form, kind) for kind in kinds if kind not in trails}
        while paths:
            steps = []
            for kind, path in list(paths.items()):
                try:
                    steps += next(path)
                except StopIteration as end:
                    trails[kind] = end.value
                    del paths[kind]
            self._setting.run(steps, self._sample)
        if "linear" in trails:
            self._linear[form.degree] = trails["linear"]
        return {kind: trails[kind] for kind in kinds}

    def _follow(
        self, form: Architecture, kind: Kind
    ) -> Generator[list[Callable[[], None]], None, Trail]:
        """Go down the path on every fold, until the held-out error has stopped falling.

        This yields the steps of each stage, for the caller to run.
        """
        sample, setting, folds = self._sample, self._setting, self._folds
        rests = (sample.only(np.delete(np.arange(len(sample.X)), fold)) for fold in folds)
        members = [
            Member(setting, rest, form.for_fold(i), kind, self.max_atoms, *setting.rng.spawn(1))
            for i, rest in enumerate(rests)
        ]
        values, work, lowest, idle, full = [], [], np.inf, 0, 0
        for lam in setting.levels(kind):
            yield [partial(member.step, lam) for member in members]
            networks = [member.network() for member in members]
            values.append(np.vstack([net(sample.X[folds[i]]) for i, net in enumerate(networks)]))
            work.append(max(member.work for member in members))
            error = self._losses(values[-1], self._held_out).sum()
            size = max(net.size for net in networks)
            if error < lowest or setting.lam is not None:
                best, chosen = len(work) - 1, networks
            started = size > 0 or lam < 1e-3
            idle = 0 if error < 0.995 * lowest else idle + started
            lowest = min(lowest, error)
            full += kind != "dense" and 0 < size >= 0.9 * self.max_atoms
            spent = full >= 2 or work[-1] * len(folds) > self.budget
            # The error can rest on a plateau, and a small network is cheap to follow further.
            stalled = idle >= (2 if size >= 48 and error > 1.03 * lowest else 4)
            # Once the training rows are all but met, a lower λ changes little.
            misfit = max(float(self._losses(one.values, one.problem).sum()) for one in members)
            if setting.lam is None and (spent or stalled or misfit < max(error / 100, 1e-6)):
                break
        slopes = [(net.gradient(sample.X[:1000]) ** 2).mean(axis=(0, 1)) for net in chosen]
        return Trail(values, work, best, np.array(slopes), spent and idle < 2)
