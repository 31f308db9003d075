"""Random transforms and networks, of every kind at once, for the property tests."""

import math

import kplane as kp
import numpy as np
from truth import random_frames


def any_frames(rng, views, m, d):
    """Random, spread, repeated, or on and near the axes, where rounding decides most."""
    kind = rng.integers(5)
    if kind == 0:
        return kp.spread_frames(views, m, d)
    if kind == 1 and m > 1:  # a tilt series about any axis
        rest = np.insert(
            random_frames(rng, views, m - 1, d - 1), axis := rng.integers(d), 0, axis=2
        )
        return np.concatenate([np.broadcast_to(np.eye(d)[axis], (views, 1, d)), rest], axis=1)
    frames = random_frames(rng, views, m, d)
    if kind == 2:
        steps = 10.0 ** -rng.choice([4, 9, 400], (views, 1, 1)) * frames
        frames = kp.retract(np.array([signed_permutation(rng, d)[:m] for _ in frames]), steps)
    return frames[rng.integers(views, size=views)] if kind == 3 else frames


def signed_permutation(rng, d):
    return np.eye(d)[rng.permutation(d)] * rng.choice([-1, 1], (d, 1))


def any_geometry(rng, cells=2000, most_dim=5):
    """Return arguments of KPlaneTransform."""
    d = int(rng.choice([d for d in (1, 2, 2, 2, 3, 3, 3, 4, 5) if d <= most_dim]))
    m = int(rng.integers(1, min(d, 3) + 1))
    shape = rng.integers(1, 1.5 * cells ** (1 / max(d, 2)), d)
    views = int(rng.integers(1, 40 if m == 1 else 5))
    arguments = {
        "shape": tuple(shape),
        "frames": any_frames(rng, views, m, d),
        "method": str(rng.choice(["fourier", "fourier", "direct"])),
        "tol": 10 ** -rng.uniform(2, 8 if d < 4 else 4),
    }
    extras = {
        "spacing": rng.uniform(0.7, 1.4, d),
        "detector_shape": tuple(rng.integers(1, 12, m)),
        "detector_spacing": rng.uniform(0.7, 2, m),
        "detector_offset": rng.uniform(-3, 3, (views, m)),
        "weights": rng.random(views),
    }
    return arguments | {name: value for name, value in extras.items() if rng.random() < 0.4}


def any_data(rng, shape):
    batch = [(), (), (1,), (3,), (2, 2)][rng.integers(5)]
    return rng.standard_normal((*batch, *shape), [np.float32, np.float64][rng.integers(2)])


def scrambled(rng, array):
    """Return equal values whose axes lie in any order in memory, with gaps, some reversed."""
    order, steps = rng.permutation(array.ndim), rng.choice([1, 1, 2, -1], array.ndim)
    room = np.full((np.abs(steps) * array.shape + 1)[order], np.nan, array.dtype)
    view = room.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view = view[tuple(map(slice, array.shape))]
    view[...] = array
    return view


def any_network(rng):
    d = int(rng.choice([1, 2, 3, 5, 11, 12, 17, 40]))
    m = d if rng.random() < 0.2 else int(rng.integers(1, min(d, 5) + 1))
    n, outputs = int(rng.integers(1, 90)), [(), (), (2,), (13,)][rng.integers(4)]
    operator = rng.choice([kp.FractionalLaplacian, kp.BesselPotential])
    green = operator(m + rng.choice([1, 2, 3, 1.3, 2.6])).green(m, normalized=True)
    degree = int(rng.integers(3))
    skip = kp.Polynomial(d, degree, rng.standard_normal((math.comb(d + degree, d), *outputs)))
    atoms = random_frames(rng, n, m, d), rng.standard_normal((n, m))
    return kp.Network(green, *atoms, rng.standard_normal((n, *outputs)), skip)


def any_points(rng, network):
    shape = (int(rng.integers(1, 300)), network.dim)
    return rng.standard_normal(shape, [np.float32, np.float64][rng.integers(2)])


def transform_results(op, f, **options):
    g = np.cos(np.arange(op(f).size), dtype=f.dtype).reshape(op(f).shape)
    points = np.sin(np.arange(20.0 * len(op.shape))).reshape(20, -1)
    back = [call(g, **options) for call in (op.adjoint, op.filter, op.backproject, op.fbp)]
    return [
        op(f, **options),
        op.fbp_adjoint(f, **options),
        op.backproject(g, points, **options),
        *back,
    ]


def network_results(network, x, **options):
    values = network(x, **options)
    residuals = np.cos(np.arange(values.size), dtype=x.dtype).reshape(values.shape)
    atoms = network.frames, network.offsets, network.green
    return [
        values,
        network.gradient(x, **options),
        kp.atoms(x, *atoms, **options),
        kp.correlate(x, residuals, *atoms, **options),
        *network.backward(x, residuals, points=True, **options)[1:],
    ]
