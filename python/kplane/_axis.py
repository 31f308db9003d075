"""Where the rotation axis of a scan meets its detector."""

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import as_float64
from ._places import ArrayIn
from ._shapes import Float64Array, as_shaped

# Of a tilt series, these many rows are read.
_ROWS = 32
# The least number of columns, and share of them, in which opposite views must overlap.
_OVERLAP = 6, 0.03


def find_axis(views: ArrayIn, radians: ArrayLike) -> float:
    """Return the detector column, counted from 0, that the rotation axis projects to.

    `views` holds line integrals, shaped (P, columns) or (P, rows, columns), and may be an h5py data
    set. The transform's `detector_offset` is then ((columns - 1) / 2 - axis) * spacing.

    Opposite views are matched with their mirror images. Short of a full turn, an object that stays
    in view gives its centre of mass instead, which swings about the axis.
    """
    views = views if hasattr(views, "shape") else as_float64(views, "views")
    shape = tuple(views.shape)
    if len(shape) not in (2, 3) or shape[0] < 3 or shape[-1] < 16 or 0 in shape:
        raise ValueError(
            "views must have shape (P, columns) or (P, rows, columns), with at least 3 views and "
            f"16 columns, got {shape}"
        )
    angles = as_shaped(radians, shape[:1], "radians")
    rows = views if len(shape) == 2 else views[:, :: -(-shape[1] // _ROWS)]
    lines = as_float64(rows, "views").reshape(shape[0], -1, shape[-1])
    if not (np.isfinite(lines).all() and np.isfinite(angles).all()):
        raise ValueError("views and radians must be finite: fill dead pixels first")
    if not np.ptp(lines, axis=-1).any():
        raise ValueError("views must show an object, but are flat")
    lines = lines / abs(lines).max()

    # The scan runs from the end of its widest gap.
    turns, distinct = np.unique(np.round(angles % (2 * np.pi), 6), return_index=True)
    if len(turns) < 3:
        raise ValueError("radians must hold at least 3 different angles")
    gaps = np.diff(turns, append=turns[0] + 2 * np.pi)
    order = np.roll(np.arange(len(turns)), -1 - gaps.argmax())
    turns, lines = (turns[order] - turns[order[0]]) % (2 * np.pi), lines[distinct[order]]
    step = turns[-1] / (len(turns) - 1)

    if turns[-1] < 1.5 * np.pi and (profiles := _in_view(lines.mean(1))) is not None:
        centres = profiles @ np.arange(shape[-1]) / profiles.sum(1)
        swing = np.stack([np.ones_like(turns), np.cos(turns), np.sin(turns)], 1)
        return float(np.linalg.lstsq(swing, centres)[0][0])
    if turns[-1] < np.pi - 2.5 * step:
        raise ValueError(
            f"the axis cannot be found from {np.degrees(turns[-1]):.0f} degrees of an object that "
            "leaves the detector: that takes half a turn"
        )
    # Short of π, the two ends are carried on to where they meet.
    spare = turns[-1] - np.pi
    firsts = np.linspace(0, spare, min(int(spare / step) + 1, 64)) if spare > 0 else [spare / 2]
    near, far = (
        np.concatenate([_at(a + shift, turns, lines) for a in firsts]) for shift in (0, np.pi)
    )
    return _mirror_axis(near, far)


def _in_view(profiles: Float64Array) -> Float64Array | None:
    """Return the profiles less their background, unless the object crosses an edge."""
    width = max(profiles.shape[1] // 50, 1)
    edges = np.stack([profiles[:, :width].mean(1), profiles[:, -width:].mean(1)])
    # Drift from view to view is no object, and noise is told from an edge by its roughness.
    noise = np.median(abs(np.diff(profiles[:, : 2 * width + 1], axis=1))) / np.sqrt(width)
    peak, background = abs(profiles).max(), np.median(edges)
    if (
        abs(background) > 0.15 * peak
        or np.quantile(abs(edges - background), 0.98) > 0.02 * peak + 3 * noise
    ):
        return None
    profiles = profiles - background
    masses = profiles.sum(1)
    return profiles if masses.std() < 0.1 * abs(masses.mean()) else None


def _at(angle: float, turns: Float64Array, lines: Float64Array) -> Float64Array:
    """Return the view at an angle, on the straight line through its two neighbours."""
    k = np.clip(np.searchsorted(turns, angle), 1, len(turns) - 1)
    share = np.clip((angle - turns[k - 1]) / (turns[k] - turns[k - 1]), -1.5, 2.5)
    return np.asarray(lines[k - 1] + share * (lines[k] - lines[k - 1]))


def _mirror_axis(near: Float64Array, far: Float64Array) -> float:
    """Return the c for which near[i] is most like far[2c - i], where both exist."""
    n = near.shape[1]
    spread = np.arange(-6, 7)
    blur = np.exp(-np.square(spread / 1.5) / 2)
    padded = (np.pad(lines, [(0, 0), (6, 6)], "edge") for lines in (near, far))
    near, far = (np.lib.stride_tricks.sliding_window_view(p, 13, 1) @ blur for p in padded)

    def convolved(a: Float64Array, b: Float64Array) -> Float64Array:
        return np.fft.irfft(np.fft.rfft(a, 2 * n) * np.fft.rfft(b, 2 * n))[..., :-1]

    ones = np.ones(n)
    counts = np.rint(convolved(ones, ones))
    sums = convolved(near, ones), convolved(far, ones)
    # Each line's mean over the overlap is taken out, so that a flat background matches nothing.
    shared = convolved(near, far).sum(0) - (sums[0] * sums[1]).sum(0) / counts
    energy = (
        convolved((near**2 + far**2).sum(0), ones) - (sums[0] ** 2 + sums[1] ** 2).sum(0) / counts
    )
    # A narrow overlap matches by chance, so it must match better.
    mismatch = (energy - 2 * shared + 1e-7 * energy.max()) / (energy + 1e-7 * energy.max())
    allowed = counts >= max(_OVERLAP[0], _OVERLAP[1] * n)
    best = np.flatnonzero(allowed)[(mismatch / np.sqrt(counts))[allowed].argmin()]
    if mismatch[best] > 0.5:
        raise ValueError("the axis cannot be found: opposite views do not mirror each other")
    low, middle, high = mismatch[best - 1 : best + 2]
    return (
        float(best + np.clip((low - high) / (2 * max(low + high - 2 * middle, 1e-300)), -1, 1)) / 2
    )
