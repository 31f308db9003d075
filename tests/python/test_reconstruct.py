"""Iterative reconstruction, against dense solves and the conditions for a minimum."""

import kplane as kp
import numpy as np
import pytest
from devices import Cupy
from scipy import optimize
from truth import error, random_frames

MODELS = [("tikhonov", False), ("tikhonov", True), ("tv", False), ("tv", True)]
models = pytest.mark.parametrize(("penalty", "nonnegative"), MODELS)


def matrix_of(call, shape):
    size = np.prod(shape)
    return call(np.eye(size).reshape(size, *shape)).reshape(size, -1).T


def differences(f, spacing):
    """Shaped (..., d, *shape)."""
    d = len(spacing)
    parts = [
        np.diff(f, axis=j - d, append=f.take([-1], j - d)) * min(spacing) / h
        for j, h in enumerate(spacing)
    ]
    return np.stack(parts, -1 - d)


def objective(op, g, f, penalty, lam, weights=1):
    cost = (
        np.square(f).sum() / 2
        if penalty == "tikhonov"
        else np.linalg.norm(differences(f, op.spacing), axis=0).sum()
    )
    return (weights * np.square(op(f) - g)).sum() / 2 + lam * cost


def head(rng, views=24, size=40, noise=0.01, **options):
    op = kp.KPlaneTransform((size, size), kp.spread_frames(views, 1, 2), **options)
    phantom = kp.shepp_logan(2, size * op.spacing[0] / 2)
    g = phantom.views(op)
    return op, g + noise * g.max() * rng.standard_normal(g.shape), phantom.sample(op, 3)


@pytest.mark.parametrize("method", ["fourier", "direct"])
@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize(("shape", "m"), [((13,), 1), ((9, 7), 1), ((1, 11, 1), 1), ((4, 5, 3), 2)])
def test_tikhonov_matches_a_dense_solve(rng, method, nonnegative, shape, m):
    op = kp.KPlaneTransform(shape, random_frames(rng, 6, m, len(shape)), 0.7, method=method)
    A, g = matrix_of(op, shape), rng.standard_normal(op(np.zeros(shape)).shape) + 1
    weights = rng.uniform(0, 3, g.shape)
    rows = np.vstack([np.sqrt(weights).reshape(-1, 1) * A, np.sqrt(0.3) * np.eye(A.shape[1])])
    right = np.pad((np.sqrt(weights) * g).ravel(), (0, A.shape[1]))
    want = optimize.nnls(rows, right)[0] if nonnegative else np.linalg.lstsq(rows, right)[0]
    result = kp.reconstruct(op, g, lam=0.3, tol=1e-9, nonnegative=nonnegative, weights=weights)
    assert result.converged
    assert error(result.volume.ravel(), want) < 1e-7
    assert result.objective == pytest.approx(np.square(rows @ want - right).sum() / 2)


@pytest.mark.parametrize("penalty", ["tikhonov", "tv"])
def test_without_a_penalty_it_is_the_solution_of_least_norm(rng, penalty):
    op = kp.KPlaneTransform((9, 9), kp.spread_frames(3, 1, 2), detector_shape=7, method="direct")
    g = op(rng.random(op.shape))
    want = np.linalg.pinv(matrix_of(op, op.shape)) @ g.ravel()
    assert error(kp.reconstruct(op, g, penalty, 0, tol=1e-10).volume.ravel(), want) < 1e-7


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize(
    ("shape", "spacing"),
    [((20,), [1]), ((7, 6), [1, 2]), ((3, 4, 3), [1, 1, 1]), ((3, 2, 2, 3), [2] * 4)],
)
def test_total_variation_reaches_the_minimum_that_lbfgs_finds(rng, shape, spacing, nonnegative):
    op = kp.KPlaneTransform(shape, random_frames(rng, 12, 1, len(shape)), spacing, method="direct")
    g, lam = op(rng.standard_normal(shape) + 0.5), 0.3 * op(np.ones(shape)).max()
    A, D = matrix_of(op, shape), matrix_of(lambda f: differences(f, spacing), shape)

    def smoothed(x, softness):
        residual, slopes = A @ x - g.ravel(), (D @ x).reshape(len(shape), -1)
        lengths = np.sqrt(np.square(slopes).sum(0) + softness**2)
        return residual @ residual / 2 + lam * lengths.sum(), A.T @ residual + lam * D.T @ (
            slopes / lengths
        ).ravel()

    x, bounds = np.zeros(A.shape[1]), [(0 if nonnegative else None, None)] * A.shape[1]
    for softness in (1e-1, 1e-3, 1e-5):
        options = {"ftol": 1e-15, "gtol": 1e-10, "maxcor": 50}
        x = optimize.minimize(
            smoothed, x, (softness,), "L-BFGS-B", True, bounds=bounds, options=options
        ).x
    result = kp.reconstruct(op, g, "tv", lam, tol=1e-5, nonnegative=nonnegative, max_iter=20000)
    assert result.objective == pytest.approx(objective(op, g, result.volume, "tv", lam))
    assert result.objective == pytest.approx(
        objective(op, g, x.reshape(shape), "tv", lam), rel=1e-4
    )
    assert result.volume.min() >= 0 or not nonnegative


@models
def test_the_default_tolerance_is_about_the_distance_to_the_minimiser(rng, penalty, nonnegative):
    op, g, _ = head(rng)
    rough, fine = (
        kp.reconstruct(op, g, penalty, 1, nonnegative=nonnegative, tol=tol, max_iter=9000)
        for tol in (1e-3, 2e-5)
    )
    assert error(rough.volume, fine.volume) < 4e-3
    # A start that is the solution for another λ moves slowly at first.
    start = kp.reconstruct(op, g, penalty, 1.5, nonnegative=nonnegative).volume
    warm = kp.reconstruct(op, g, penalty, 1, nonnegative=nonnegative, x0=start)
    assert error(warm.volume, fine.volume) < 4e-3


@models
@pytest.mark.parametrize(("spacing", "level"), [(1e-9, 1e-12), (1e7, 1e20)])
def test_units_do_not_matter(rng, penalty, nonnegative, spacing, level):
    op, g, _ = head(rng, 14, 20, method="direct")
    scaled = kp.KPlaneTransform(op.shape, op.frames, spacing, method="direct")
    lam = 2 * spacing**2 * (level if penalty == "tv" else 1)
    want = kp.reconstruct(op, g, penalty, 2, nonnegative=nonnegative)
    got = kp.reconstruct(
        scaled,
        (g * spacing * level).astype("f4"),
        penalty,
        5 * lam,
        nonnegative=nonnegative,
        weights=5,
    )
    assert got.volume.dtype == np.float32
    assert error(got.volume / level, want.volume) < 2e-3


@models
def test_a_batch_is_separate_problems(rng, penalty, nonnegative):
    op, g, _ = head(rng, 14, 20)
    batch, weights = np.stack([g, 0 * g, 30 * g[::-1]])[None], rng.uniform(0.5, 1, (3, 14, 1))
    options = {"lam": 1, "nonnegative": nonnegative, "tol": 1e-4, "max_iter": 9000}
    result = kp.reconstruct(op, batch, penalty, weights=weights, **options)
    assert result.history.objective.shape == (len(result.history.iterations), 1, 3)
    assert not result.volume[0, 1].any()
    for i in (0, 2):
        alone = kp.reconstruct(op, batch[0, i], penalty, weights=weights[i], **options)
        assert error(result.volume[0, i], alone.volume) < 1e-3
    assert kp.reconstruct(op, batch[:0], penalty).volume.shape == (0, 3, 20, 20)


def test_dead_pixels_are_left_out_however_they_are_marked(rng):
    op, g, _ = head(rng)
    alive = rng.random(g.shape[1]) > 0.2
    alive[27:31] = False
    holed, before = np.where(alive, g, np.nan), g.copy()
    want = kp.reconstruct(op, g, lam=2, weights=alive).volume
    assert (kp.reconstruct(op, holed, lam=2, mask=alive).volume == want).all()
    assert error(kp.reconstruct(op, np.ma.masked_invalid(holed), lam=2).volume, want) < 1e-9
    assert error(kp.reconstruct(op, g, lam=2).volume, want) > 0.05
    assert (g == before).all()


def test_views_that_are_masked_whole_are_not_the_ones_held_out(rng):
    op, g, _ = head(rng, 42)
    kept = rng.permutation(42) < 14
    fewer = kp.KPlaneTransform(op.shape, op.frames[kept], detector_shape=op.detector_shape)
    masked = kp.reconstruct(op, g, mask=kept[:, None])
    assert masked.lam == pytest.approx(kp.reconstruct(fewer, g[kept]).lam, rel=0.1)


@pytest.mark.parametrize("penalty", ["tikhonov", "tv"])
@pytest.mark.parametrize("noise", [0.02, 0.3])
def test_the_automatic_lam_is_near_the_best(rng, penalty, noise):
    op, g, truth = head(rng, 60, noise=noise)
    result = kp.reconstruct(op, g, penalty)
    others = [kp.reconstruct(op, g, penalty, result.lam * k).volume for k in (0.2, 0.5, 2, 5, 30)]
    assert error(result.volume, truth) < 1.25 * min(error(f, truth) for f in others)
    assert error(result.volume, truth) < 1.05 * error(op.fbp(g), truth)


@models
def test_running_out_of_iterations_gives_the_best_iterate(rng, penalty, nonnegative):
    op, g, _ = head(rng)
    with pytest.warns(RuntimeWarning, match="not converged in 12 iterations"):
        result = kp.reconstruct(op, g, penalty, 0.1, nonnegative=nonnegative, max_iter=12)
    assert not result.converged
    assert result.history.iterations[[0, -1]].tolist() == [0, 12]
    assert result.objective == result.history.objective.min()
    assert result.objective == pytest.approx(objective(op, g, result.volume, penalty, 0.1))


def test_the_callback_the_bar_and_out(rng, capsys):
    op, g, _ = head(rng)
    seen, out = [], np.empty(op.shape)

    def callback(result):
        seen.append(result)
        return len(seen) == 3

    result = kp.reconstruct(op, g, lam=1, callback=callback, progress=True, out=out)
    assert [one.iterations for one in seen] == [1, 2, 3]
    assert result.volume is out
    assert (out == seen[2].volume).all()
    assert error(seen[0].volume, out) > 0.01
    assert not result.converged
    assert "steps" in capsys.readouterr().err


@pytest.mark.parametrize("nonnegative", [False, True])
def test_a_huge_lam_gives_a_constant_and_negative_data_nothing(rng, nonnegative):
    op, g, _ = head(rng, 14, 20)
    ones = op(np.ones(op.shape))
    flat = kp.reconstruct(op, g.astype("f4"), "tv", 1e300, nonnegative=nonnegative).volume
    assert error(flat, np.full(op.shape, np.vdot(ones, g) / np.vdot(ones, ones))) < 5e-3
    penalty = "tv" if nonnegative else "tikhonov"
    assert abs(kp.reconstruct(op, -1 - abs(g), penalty, 1, nonnegative=True).volume).max() < 1e-3


@pytest.mark.gpu
@models
def test_cupy_arrays_give_the_same_volume(rng, penalty, nonnegative):
    op, g, start = head(rng, 7, 8, method="direct")
    cupy, g = Cupy(), np.stack([g, 2 * g]).astype("f4")
    options = {"lam": "auto" if nonnegative else 1, "nonnegative": nonnegative, "tol": 0.01}
    options |= {"mask": rng.random(g.shape) > 0.1, "x0": start}
    got = kp.reconstruct(op, cupy.up(g), penalty, **options)
    assert error(cupy.down(got.volume), kp.reconstruct(op, g, penalty, **options).volume) < 0.02


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"lam": -1}, "lam"),
        ({"lam": np.nan}, "lam"),
        ({"lam": "best"}, "lam"),
        ({"lam": [1, 2]}, "lam"),
        (
            {
                "lam": "auto",
                "op": kp.KPlaneTransform((8, 8), np.eye(2)[:, None]),
                "g": np.ones((2, 8)),
            },
            "3 views",
        ),
        ({"penalty": "l1"}, "penalty"),
        ({"op": None}, "op"),
        (
            {
                "op": kp.KPlaneTransform((8, 8), np.eye(2)[:, None], 1, 8, 1, 99, method="direct"),
                "g": np.ones((2, 8)),
            },
            "misses",
        ),
        ({"g": np.ones((5, 3))}, "shape"),
        ({"g": np.full((5, 12), np.nan)}, "finite"),
        ({"weights": np.ones(5)}, "weights must broadcast"),
        ({"weights": np.ones((2, 5, 12))}, "weights must broadcast"),
        ({"weights": -1}, "negative"),
        ({"weights": np.inf}, "finite"),
        ({"weights": 0}, "all zero"),
        ({"mask": 0.5}, "mask"),
        ({"x0": np.ones(8)}, "x0"),
        ({"x0": np.full((8, 8), np.nan)}, "x0"),
        ({"tol": -1}, "tol"),
        ({"max_iter": 0}, "max_iter"),
        ({"callback": 3}, "callback"),
        ({"out": np.ones((8, 9))}, "out"),
    ],
)
def test_bad_input_is_named(options, words):
    op = kp.KPlaneTransform((8, 8), kp.spread_frames(5, 1, 2), detector_shape=12)
    with pytest.raises(ValueError, match=words):
        kp.reconstruct(**{"op": op, "g": np.ones((5, 12)), "lam": 1, **options})
