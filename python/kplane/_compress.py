"""Dense networks made small: atoms are drawn in proportion to their weights, and then refitted."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import as_float64, as_integer, as_seed
from ._atoms import atoms
from ._network import Network
from ._places import CPU
from ._polynomial import Polynomial
from ._shapes import Float64Array, read_points

# Relative to the Gram matrix's largest eigenvalue.
_RIDGES = np.geomspace(1, 1e-15, 31)


def compress(
    network: Network,
    n_atoms: int,
    X: ArrayLike | None = None,
    seed: int | None = None,
    sides: Float64Array | None = None,
) -> Network:
    """Fit at `X`, or else in a centred box with these `sides`, or else where the atoms are."""
    n_atoms, rng = as_integer(n_atoms, "n_atoms"), np.random.default_rng(as_seed(seed))
    if n_atoms < 1:
        raise ValueError(f"n_atoms must be at least 1, got {n_atoms}")
    if network.size <= n_atoms:
        return network
    weights = network.weights.reshape(network.size, -1)
    masses = np.linalg.norm(weights / (abs(weights).max() or 1), axis=1)
    if np.count_nonzero(masses) <= n_atoms:
        return _with(network, masses > 0, network.weights[masses > 0], network.polynomial)

    d, skip = network.dim, network.polynomial
    degree = max(network.green.operator.null_degree, -1 if skip is None else skip.degree)
    unknowns = n_atoms + _core.Polynomial.monomial_count(d, degree)
    count = 8 * unknowns + 2000
    if X is not None:
        points = np.asarray(read_points(CPU, as_float64(X, "X"), d)).reshape(-1, d)
        count = len(points)
        if count < 2 * unknowns:
            raise ValueError(
                f"X must have a shape of at least {2 * unknowns} points, two for each atom and "
                f"monomial, got {count}"
            )
    _core.require_memory(8.0 * unknowns * (2 * count + 4 * unknowns), "refitting this many atoms")
    if X is not None:
        points = rng.permutation(points)
    elif sides is not None:
        points = rng.uniform(-0.5, 0.5, (count, d)) * sides
    else:
        points = _points_among_atoms(network, masses, count, rng)
    return _refit(network, _draw(masses, n_atoms, rng), degree, points)


def _draw(masses: Float64Array, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return distinct atoms, one from each of `count` runs of equal mass."""
    heaviest = np.argsort(-masses, kind="stable")
    # No atom may fill more than a run.
    rests = np.cumsum(masses[heaviest][::-1])[::-1]
    edges = np.cumsum(np.minimum(masses, (rests[:count] / np.arange(count, 0, -1)).min()))
    # Golden steps within the runs keep the draws from falling in step with the views.
    runs = np.arange(count)
    within = (rng.random() + runs * (np.sqrt(5) - 1) / 2) % 1
    drawn = np.unique(np.searchsorted(edges, (runs + within) / count * edges[-1]))
    others = heaviest[:count][~np.isin(heaviest[:count], drawn)]
    return np.sort(np.concatenate([drawn, others[: count - len(drawn)]]))


def _points_among_atoms(
    network: Network, masses: Float64Array, count: int, rng: np.random.Generator
) -> Float64Array:
    """Fill the ball about the point nearest to the atoms' planes that 99% of the mass meets."""
    frames, offsets, d = network.frames, network.offsets, network.dim
    rows = (frames * masses[:, None, None]).reshape(-1, d).T
    centre = np.linalg.lstsq(rows @ frames.reshape(-1, d), rows @ offsets.ravel())[0]
    distances = np.linalg.norm(frames @ centre - offsets, axis=1)
    radius = np.quantile(distances, 0.99, weights=masses, method="inverted_cdf") or 1
    # The first d coordinates of a sphere in two more dimensions are uniform in the ball.
    normal = rng.standard_normal((count, d + 2))
    ball = normal[:, :d] / np.linalg.norm(normal, axis=1, keepdims=True)
    return np.asarray((centre + radius * ball) * network.scale + network.shift)


def _refit(network: Network, kept: NDArray[np.intp], degree: int, points: Float64Array) -> Network:
    """Least squares, with the strongest ridge that costs under 2% at points that are held out."""
    targets = network(points).reshape(len(points), -1)
    centre, scale = points.mean(0), points.std(0).max() or 1
    basis = Polynomial(network.dim, degree, centre=centre, scale=scale).basis(points)
    own = (points - network.shift) / network.scale
    columns = atoms(own, network.frames[kept], network.offsets[kept], network.green)
    held, fitted = slice(len(points) // 5), slice(len(points) // 5, None)

    inverse = np.linalg.pinv(basis[fitted])
    column_parts, target_parts = inverse @ columns[fitted], inverse @ targets[fitted]
    columns -= basis @ column_parts
    targets -= basis @ target_parts
    unit = abs(columns).max() or 1  # so that the Gram matrix cannot underflow
    columns /= unit
    values, vectors = np.linalg.eigh(columns[fitted].T @ columns[fitted])
    along = vectors.T @ (columns[fitted].T @ targets[fitted])
    ridges = _RIDGES * max(values[-1], 1)
    trials = [vectors @ (along / (abs(values) + ridge)[:, None]) for ridge in ridges]
    errors = np.array([np.linalg.norm(columns[held] @ trial - targets[held]) for trial in trials])
    weights = trials[np.argmax(errors <= 1.02 * errors.min())] / unit

    outputs = network.weights.shape[1:]
    coefficients = (target_parts - column_parts @ weights).reshape(len(inverse), *outputs)
    skip = Polynomial(network.dim, degree, coefficients, centre=centre, scale=scale)
    return _with(network, kept, weights.reshape(len(kept), *outputs), skip if degree >= 0 else None)


def _with(
    network: Network, kept: NDArray[np.intp | np.bool], weights: ArrayLike, skip: Polynomial | None
) -> Network:
    planes = network.frames[kept], network.offsets[kept]
    return Network(network.green, *planes, weights, skip, shift=network.shift, scale=network.scale)
