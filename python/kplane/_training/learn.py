"""How an estimator gets from a table to one network."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .._network import Network
from .._running import advance
from .fit import fit
from .members import Architecture, Kind, Member, Setting
from .model import Model, average
from .problem import Sample
from .skip import moments
from .units import Units, composed
from .validation import Validation, Verdict

# Architectures are compared on at most this many rows, and with this many atoms.
_SCREENING_ROWS, _SCREENING_ATOMS = 5000, 200
# Work for each row of the table: for one path while screening, for all the paths of the chosen
# architecture, and for the networks that are kept. A table counts as at least _LEAST_CHARGE rows.
_SCREENING_WORK, _VALIDATION_WORK, _TRAINING_WORK = 6e4, 5e5, 7e5
_LEAST_CHARGE = 10_000
# A smoothing spline costs the cube of its rows.
_DENSE_ROWS = 1500


class Learned(NamedTuple):
    network: Network
    lam: float
    ridge: float


def learn(setting: Setting, sample: Sample, outputs: tuple[int, ...]) -> Learned:
    """Return a function of the raw features, with values shaped (M, *outputs)."""
    X, targets, shares = sample
    mean, deviation = moments(X, shares)
    # A feature that was constant in training is to have no effect when it is not.
    scale = np.where(deviation > 0, deviation, 1e30 * np.maximum(abs(mean), 1))
    units = Units.of(targets, shares) if setting.loss.quadratic else Units()
    sample = Sample((X - mean) / scale * (deviation > 0), units.apply(targets), shares)

    plain = Architecture(setting.rank or min(2, X.shape[1]), 1, np.ones((1, X.shape[1])))
    if len(X) > 1 and setting.lam is None:
        network, lam, ridge = _train(setting, sample, _select(setting, sample, plain))
    else:
        form = _select(setting, sample, plain).form if len(X) > 1 and not setting.rank else plain
        network, lam, ridge = _solve(setting, sample, form, setting.lam or 0.0)
    return Learned(composed(units.restore(network, outputs), mean, scale), lam, ridge)


def _select(setting: Setting, sample: Sample, plain: Architecture) -> Verdict:
    """Climb from a plain architecture, one change at a time."""
    (count, d), tuning = sample.X.shape, setting.lam is None
    kinds: list[Kind] = ["free", "aligned", "linear"] if tuning else ["free"]
    unrestricted = setting.ridge is setting.max_atoms is None and setting.most_networks > 1
    if tuning and unrestricted and setting.loss.quadratic and d <= 3 and count <= _DENSE_ROWS:
        kinds.append("dense")
    rows, atoms = setting.rng.permutation(count)[:_SCREENING_ROWS], setting.atoms_each
    budget = _SCREENING_WORK * _charged_rows(sample)
    screening = Validation(setting, sample.only(rows), 5, min(atoms, _SCREENING_ATOMS), budget)
    smooth = tuning and math.comb(d + 2, 2) <= min(count / 4, 200)
    if "dense" in kinds and smooth and setting.rank in (None, d):
        plain = plain._replace(rank=d, degree=2)  # the thin-plate spline
    best = screening.judge(plain, kinds)

    def improves(form: Architecture) -> bool:
        nonlocal best
        verdict = screening.judge(form, kinds)
        if verdict.error < best.error - best.doubt / 4:
            best = verdict
        return best is verdict

    form = plain
    if tuning and d > 1:
        slopes = [part.share * best.trails[part.kind].slopes for part in best.parts]
        improves(form := plain._replace(slopes=np.sum(slopes, axis=0)))
    if setting.rank is None and d > 1:
        if not (d > 2 and improves(form._replace(rank=3 if form.rank == 2 else 2, degree=1))):
            improves(form._replace(rank=1, degree=1))
        elif 3 < d <= 16:
            improves(form._replace(rank=d))
    if smooth:
        improves(form._replace(rank=setting.rank or min(3, d), degree=3 - plain.degree))

    unfinished = count > _SCREENING_ROWS or any(best.trails[p.kind].cut_short for p in best.parts)
    if not (tuning and unfinished):
        return best
    kinds = [part.kind for part in best.parts]
    # A large table can bear many more atoms, so its further rows count twice.
    budget = _VALIDATION_WORK * (2 * _charged_rows(sample) - _LEAST_CHARGE)
    budget /= len(set(kinds) - {"linear"} or kinds)
    if count > _SCREENING_ROWS:
        return Validation(setting, sample, 10, atoms, budget).judge(best.form, kinds)
    screening.max_atoms, screening.budget = atoms, budget
    return screening.judge(best.form, kinds)


def _charged_rows(sample: Sample) -> int:
    return max(len(sample.X), _LEAST_CHARGE)


def _train(setting: Setting, sample: Sample, verdict: Verdict) -> Learned:
    """Return the average of fits to the whole sample, which differ in their search for atoms."""
    form, trails = verdict.form, verdict.trails
    # An average bears a lower λ than the networks that were validated, unless that makes it bold.
    further = int(setting.most_networks > 4 and setting.loss.quadratic)
    parts = [part.further(further, trails) for part in verdict.parts]
    work = sum(share * trails[kind].work[stage] for kind, stage, share in parts)
    affordable = _TRAINING_WORK * _charged_rows(sample) / (work + 1)
    count = setting.most_networks if setting.networks else min(setting.most_networks, affordable)

    # Each member holds its own copy of the sample, so it exists only while it runs.
    def follow(kind: Kind, stages: int, rng: np.random.Generator) -> Model:
        return Member(setting, sample, form, kind, setting.atoms_each, rng).follow(stages)

    tasks, shares = [], []
    for kind, stage, share in parts:
        copies = 1 if kind in ("linear", "dense") else max(1, int(share * count))
        tasks += [partial(follow, kind, stage + 1, rng) for rng in setting.rng.spawn(copies)]
        shares += [share / copies] * copies
    models = setting.run(tasks, sample)
    main, stage, _ = max(parts, key=lambda part: (part.kind != "linear", part.share))
    lam = float(setting.levels(main)[stage])
    blank = Member(setting, sample, form, "linear", 0, setting.rng)
    network = blank.network(average(models, shares))
    ridge = setting.ridge_at(lam, main, sample)
    return Learned(network, np.inf if main == "linear" else lam, ridge)


def _solve(setting: Setting, sample: Sample, form: Architecture, lam: float) -> Learned:
    ridge = setting.ridge_at(lam, "free", sample)
    result = fit(
        setting.memory.up(sample.X),
        sample.targets,
        form.green,
        lam,
        degree=form.degree,
        loss="squared" if setting.loss.quadratic else "logistic",
        seed=int(setting.rng.integers(2**63)),
        sample_weight=sample.shares,
        ridge=ridge,
        max_atoms=setting.max_atoms,
        progress=False,
        callback=lambda now: advance(setting.bar, lam=lam, atoms=now.network.size),
    )
    return Learned(result.network, lam, ridge)
