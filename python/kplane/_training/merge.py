"""Atoms that have slid to nearly the same place become one."""

import numpy as np

from .model import Iterate, Model
from .problem import Problem


def merge(problem: Problem, now: Iterate, gap: float) -> Model:
    """Average the atoms whose correlation on the data, beyond polynomials, is above 1 - gap."""
    planes, weights, coefficients = now.model
    gram, sizes = now.curvature.gram, now.model.sizes
    norms = np.sqrt(np.maximum(gram.diagonal(), 1e-13 * now.curvature.squares))
    # Close atoms that pull against each other are a dipole, which no single atom can replace.
    alike = (gram > (1 - gap) * np.outer(norms, norms)) & (weights @ weights.T > 0)
    planes, weights, kept = planes.copy(), weights.copy(), np.ones(len(planes), bool)
    for n in np.argsort(-sizes):
        if not kept[n] or len(group := np.flatnonzero(alike[n] & kept)) < 2:
            continue
        frames = planes[group, :, :-1]
        left, overlaps, right = np.linalg.svd(planes[n, :, :-1] @ frames.swapaxes(1, 2))
        # Atoms can agree on the data although their frames do not.
        close = overlaps[:, -1] > 0.7
        group, aligned = group[close], (left @ right @ planes[group])[close]
        planes[n] = np.average(aligned, axis=0, weights=sizes[group])
        weights[n] = weights[group].sum(axis=0)
        kept[group[group != n]] = False
    coefficients = coefficients - now.curvature.coupling @ (
        weights * kept[:, None] - now.model.weights
    )
    planes = problem.free_atoms(planes, weights).planes()
    return Model(planes, weights, coefficients).only(kept)
