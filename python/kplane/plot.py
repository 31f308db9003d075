"""Pictures, with matplotlib. Each is drawn on `ax` or on a new figure, and returns its axes."""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import as_float64, as_host_array
from ._extras import require_extra
from ._network import Network
from ._places import ArrayIn
from ._shapes import Float64Array, per_feature, require_points, require_shape
from ._transform import KPlaneTransform

require_extra("matplotlib", "plot")

import matplotlib.pyplot as plt  # noqa: E402
from matplotlib.collections import LineCollection  # noqa: E402

if TYPE_CHECKING:
    from ._inversion.reconstruct import Reconstruction
    from ._training.fit import FitResult

__all__ = ["convergence", "frames", "network", "path", "slices", "views"]

# One of matplotlib's, or a sequence of them.
type Axes = Any

_POSITIVE, _NEGATIVE = "tab:red", "tab:blue"


def views(op: KPlaneTransform, g: ArrayIn, *, count: int = 4, ax: Axes = None) -> Axes:
    """Draw the views of one volume: a sinogram at rank 1, and otherwise `count` of them.

    Above rank 2, each is cut through the middle of its other axes.
    """
    shape = op._shape_of("views")
    g = g if hasattr(g, "shape") else as_host_array(g, "g")
    require_shape(g, shape, "g")
    edges = _edges(op.detector_shape, op.detector_spacing)
    if len(shape) == 2:
        (ax,) = _panels(ax, 1)
        centre = op.detector_offset.mean()
        _show([ax], [g], [(*(edges[0] + centre), shape[0] - 0.5, -0.5)], aspect="auto")
        ax.set(xlabel="t", ylabel="view")
        return ax
    chosen = np.linspace(0, shape[0], min(count, shape[0]), endpoint=False).astype(int)
    axes, placed = _panels(ax, len(chosen)), edges + op.detector_offset[chosen, :, None]
    pictures = [g[(int(p), *_middle(shape[1:], (0, 1)))] for p in chosen]
    _show(axes, pictures, [(*own[1], *own[0, ::-1]) for own in placed])
    for one, p in zip(axes, chosen, strict=True):
        one.set(title=f"view {p}", xlabel="$t_1$", ylabel="$t_0$")
    return axes


def slices(f: ArrayIn, spacing: ArrayLike = 1.0, *, ax: Axes = None) -> Axes:
    """Draw a volume's slices through its middle, one for each pair of its first three axes.

    Only those are read, so the volume may be a data set on disk or a Dask array.
    """
    f = f if hasattr(f, "shape") else as_host_array(f, "f")
    shape = tuple(f.shape)
    if len(shape) < 2:
        raise ValueError(f"f must have a shape with two axes or more, got {shape}")
    edges = _edges(shape, per_feature(spacing, len(shape), "spacing"))
    pairs = [*itertools.combinations(range(min(len(shape), 3)), 2)][::-1]
    axes = _panels(ax, len(pairs))
    extents = [(*edges[j], *edges[i, ::-1]) for i, j in pairs]
    _show(axes, [f[_middle(shape, pair)] for pair in pairs], extents)
    for one, (i, j) in zip(axes, pairs, strict=True):
        one.set(xlabel=f"$x_{j}$", ylabel=f"$x_{i}$")
    return axes if len(axes) > 1 else axes[0]


def frames(frames: ArrayLike, weights: ArrayLike | None = None, *, ax: Axes = None) -> Axes:
    """Draw frames as points on the circle or the sphere, coloured by their `weights`.

    A frame of rank 1 is its row, and one of rank 2 in space is the direction of its beam. The
    sphere is seen from above x₂, in an equal-area map where opposite points are one.
    """
    matrices = as_float64(frames, "frames")
    if matrices.shape[1:] not in ((1, 2), (1, 3), (2, 3)):
        raise ValueError(
            f"frames must have shape (P, 1, 2), (P, 1, 3) or (P, 2, 3), got {matrices.shape}"
        )
    rows = matrices[:, 0] if matrices.shape[1] == 1 else np.cross(matrices[:, 0], matrices[:, 1])
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    if rows.shape[1] == 3:
        rows = rows[:, :2] * np.copysign((1 + abs(rows[:, 2:])) ** -0.5, rows[:, 2:])
    (ax,) = _panels(ax, 1)
    ax.add_patch(plt.Circle((0, 0), 1, fill=False, color="0.7", zorder=0))
    dots = ax.scatter(*rows.T, c=weights, s=min(30, 3000 / max(len(rows), 1) + 1))
    if weights is not None:
        ax.figure.colorbar(dots, ax=ax, label="weight")
    ax.set(aspect="equal", xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), xlabel="$x_0$", ylabel="$x_1$")
    return ax


def network(
    net: Network,
    X: ArrayLike,
    *,
    features: tuple[int, int] = (0, 1),
    output: int = 0,
    atoms: int = 50,
    ax: Axes = None,
) -> Axes:
    """Draw a network over the range of the points `X`, with its heaviest `atoms`.

    Two `features` vary, and the others stay at their means. An atom is drawn where it is nearest:
    a line if it is a ridge in this plane, and otherwise a dot. Positive weights are red.
    """
    points = as_float64(X, "X")
    require_points(points.shape, net.dim, "X")
    points, chosen = points.reshape(-1, net.dim), [0] if net.dim == 1 else list(features)
    low, high, middle = points[:, chosen].min(0), points[:, chosen].max(0), points.mean(0)
    grid = np.meshgrid(*np.linspace(low, high, 200).T)
    at = np.tile(middle, (*grid[0].shape, 1))
    at[..., chosen] = np.stack(grid, axis=-1)
    values = net(at).reshape(*grid[0].shape, -1)[..., output]

    weights = net.weights[:, output] if net.weights.ndim > 1 else net.weights
    kept = np.argsort(-abs(weights))[:atoms]
    sizes = np.sqrt(abs(weights[kept]) / (abs(weights).max(initial=0) or 1))
    colours = np.where(weights[kept] > 0, _POSITIVE, _NEGATIVE)
    # In units of the picture's sides, about its middle, an atom is ρ(slopes @ y - targets).
    middle[chosen], sides = (low + high) / 2, high - low
    slopes = (net.frames[kept] / net.scale)[..., chosen] * sides
    targets = net.offsets[kept] - net.frames[kept] @ ((middle - net.shift) / net.scale)
    nearest = middle[chosen] + sides * np.matvec(np.linalg.pinv(slopes, rtol=1e-3), targets)

    (ax,) = _panels(ax, 1)
    if net.dim == 1:
        ax.plot(grid[0], values, color="black")
        ax.scatter(
            nearest,
            net(nearest).reshape(len(kept), *net.weights.shape[1:] or [1])[:, output],
            60 * sizes,
            colours,
            zorder=3,
        )
        ax.set(xlim=(low[0], high[0]), xlabel="x", ylabel="f")
        return ax
    ax.figure.colorbar(ax.contourf(*grid, values, 24, cmap="gray"), ax=ax)
    ridges = np.linalg.matrix_rank(slopes, rtol=1e-3) == 1
    along = sides * np.linalg.svd(slopes[ridges]).Vh[:, 1]
    lines = np.stack([nearest[ridges] - along, nearest[ridges] + along], axis=1)
    ax.add_collection(LineCollection(lines, colors=colours[ridges], linewidths=2 * sizes[ridges]))
    ax.scatter(*nearest[~ridges].T, 60 * sizes[~ridges], colours[~ridges])
    labels = {"xlabel": f"$x_{{{chosen[0]}}}$", "ylabel": f"$x_{{{chosen[1]}}}$"}
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), **labels)
    return ax


def path(
    results: "Sequence[FitResult]",
    X: ArrayIn = None,
    y: ArrayLike | None = None,
    *,
    ax: Axes = None,
) -> Axes:
    """Draw `fit_path`'s results against λ: their atoms, and their seminorm or RMSE on `X`, `y`."""
    lams, networks = [one.lam for one in results], [one.network for one in results]
    if (X is None) != (y is None):
        raise ValueError("X and y must be given together")
    heights = [net.seminorm for net in networks]
    if y is not None:
        truth = as_float64(y, "y")
        values = [as_float64(net(X), "the values").reshape(truth.shape) for net in networks]
        heights = [math.sqrt(np.mean((one - truth) ** 2)) for one in values]
    (ax,) = _panels(ax, 1)
    ax.plot(lams, heights, "o-", color=_NEGATIVE)
    ax.set(xscale="log", xlabel="λ", xinverted=True)
    ax.set_ylabel("seminorm" if y is None else "RMSE", color=_NEGATIVE)
    twin = ax.twinx()
    twin.plot(lams, [net.size for net in networks], "s--", color=_POSITIVE)
    twin.set_ylabel("atoms", color=_POSITIVE)
    return ax


def convergence(result: "Reconstruction | Sequence[FitResult]", *, ax: Axes = None) -> Axes:
    """Draw how far the objective was above its least value, as a share of that, at each step.

    It takes what `reconstruct` returns, or a list of what `fit` gave to its callback.
    """
    if isinstance(result, Sequence):
        steps, values = np.arange(1, len(result) + 1), np.array([one.objective for one in result])
    else:
        steps, values = result.history
    curves = values.reshape(len(steps), -1)
    least = curves.min(0)
    (ax,) = _panels(ax, 1)
    ax.plot(steps, np.where(curves > least, curves - least, np.nan) / np.where(least > 0, least, 1))
    label = "round" if isinstance(result, Sequence) else "iteration"
    ax.set(yscale="log", xlabel=label, ylabel="excess of the objective")
    return ax


def _panels(ax: Axes, count: int) -> list[Axes]:
    if ax is None:
        size = (3.2 * count + 1.3, 3.4)
        ax = plt.subplots(1, count, figsize=size, layout="constrained")[1]
    panels = list(np.ravel(ax))
    if len(panels) != count:
        raise ValueError(f"ax must hold {count} axes, got {len(panels)}")
    return panels


def _edges(shape: Sequence[int], spacing: ArrayLike) -> Float64Array:
    """Return where each axis of a centred grid begins and ends."""
    return np.outer(np.array(shape, float) * np.asarray(spacing, float), [-0.5, 0.5])


def _middle(shape: Sequence[int], kept: tuple[int, int]) -> tuple[Any, ...]:
    return tuple(slice(None) if j in kept else extent // 2 for j, extent in enumerate(shape))


def _show(axes: list[Axes], pictures: list[Any], extents: list[Any], **options: Any) -> None:
    """Draw pictures on one scale of grey."""
    arrays = [
        as_float64(one.detach() if hasattr(one, "detach") else one, "a picture") for one in pictures
    ]
    scale = plt.Normalize()
    scale.autoscale(np.ma.masked_invalid(np.concatenate([one.ravel() for one in arrays])))
    for ax, array, extent in zip(axes, arrays, extents, strict=True):
        image = ax.imshow(array, "gray", scale, extent=extent, origin="upper", **options)
    axes[0].figure.colorbar(image, ax=axes)
