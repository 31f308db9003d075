"""`fit` against convex programmes on dense dictionaries, closed forms and its own promises."""

import os
import signal
import threading

import kplane as kp
import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from scipy.special import huber, log_expit, log_softmax
from threadpoolctl import threadpool_info

RIDGE = kp.FractionalLaplacian(2).green(1)  # -|r| / 2


def norm(m):
    return kp.FractionalLaplacian(m + 1).green(m, normalized=True)


def wavy(rng, count=40, d=2, noise=0.05):
    x = rng.uniform(-1, 1, (count, d))
    return x, np.sin(3 * x[:, 0]) * np.cos(2 * x[:, -1]) + noise * rng.standard_normal(count)


LOSSES = {
    "squared": lambda f, y: ((f - y) ** 2).reshape(len(y), -1).sum(axis=1) / 2,
    "huber": lambda f, y: huber(0.1, f - y).reshape(len(y), -1).sum(axis=1),
    "logistic": lambda f, y: (
        -log_expit((2 * y - 1) * f) if f.ndim == 1 else -log_softmax(f, axis=1)[range(len(y)), y]
    ),
}


def objective(net, x, y, lam, loss="squared", weights=None):
    return np.average(LOSSES[loss](net(x), y), weights=weights) + lam * net.seminorm


def slopes_of(loss, values, y, weights):
    """Each value's derivative of the mean loss, by central differences."""
    steps = 1e-6 * np.eye(values[0].size).reshape(-1, *values.shape[1:])
    changes = [LOSSES[loss](values + step, y) - LOSSES[loss](values - step, y) for step in steps]
    return np.transpose(changes) / 2e-6 * (weights / weights.sum())[:, None]


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("loss", LOSSES)
def test_on_a_line_the_conditions_for_a_minimum_hold_at_every_knot(rng, loss, outputs):
    """η is linear between the points, so its peaks are at them, and this is a proof."""
    x, weights, lam = rng.uniform(-1, 1, (60, 1)), rng.uniform(0.1, 2, 60), 2e-3
    y = np.sin(x * [4, 7, 2][:outputs]) + 0.2 * rng.standard_normal((60, outputs))
    y = y[:, 0] if outputs == 1 else y
    if loss == "logistic":
        y = (y > 0).astype(int) if outputs == 1 else y.argmax(axis=1)
        y[:6] = np.arange(6) % max(outputs, 2)
    options = {"loss": loss, "delta": 0.1, "sample_weight": weights, "seed": 0}
    result = kp.fit(x, y, RIDGE, lam=lam, **options)
    net = result.network
    assert result.converged
    assert result.objective == pytest.approx(objective(net, x, y, lam, loss, weights), rel=1e-8)

    slopes = slopes_of(loss, net(x), y, weights)
    assert abs(np.column_stack([x**0, x]).T @ slopes).max() < 0.02 * lam
    peak = np.linalg.norm(abs(x - x.T) @ slopes / 2, axis=1).max() / lam
    assert peak < 1.02
    assert result.certificate == pytest.approx(peak, abs=0.02)
    at_atoms = kp.atoms(x, net.frames, net.offsets, RIDGE).T @ slopes
    paid = -np.vdot(at_atoms, net.weights)
    assert paid == pytest.approx(lam * net.seminorm, rel=0.01)


def dictionary_minimum(x, y, green, degree, lam, frames, offsets):
    """The least objective on fixed atoms, as a smooth problem with bounds."""
    matrix, n = kp.atoms(x, frames, offsets, green), len(frames)
    basis = np.linalg.qr(kp.Polynomial(x.shape[1], degree).basis(x))[0]
    matrix, y = (part - basis @ (basis.T @ part) for part in (matrix, y))
    unit = np.linalg.norm(matrix, axis=0).max()

    def cost(parts):
        residuals = matrix @ (parts[:n] - parts[n:]) / unit - y
        pull = matrix.T @ residuals / len(y)
        value = np.mean(residuals**2) / 2 + lam * parts.sum() / unit
        return value, np.append(lam + pull, lam - pull) / unit

    limits = {"maxiter": 300, "ftol": 1e-12, "gtol": 1e-12}
    return minimize(cost, np.zeros(2 * n), jac=True, bounds=[(0, None)] * 2 * n, options=limits).fun


@pytest.mark.parametrize(
    ("operator", "m", "d", "degree"),
    [
        (kp.FractionalLaplacian(1.5), 1, 2, 0),
        (kp.FractionalLaplacian(4), 1, 2, 3),
        (kp.FractionalLaplacian(3), 2, 3, 1),
        (kp.FractionalLaplacian(3.5), 2, 3, 3),
        (kp.FractionalLaplacian(5), 3, 3, 2),
        (kp.BesselPotential(2), 1, 2, -1),
        (kp.BesselPotential(5), 2, 2, 0),
        (kp.RadialOperator(lambda w: w**2 * (1 + w**2), 1), 2, 3, 1),
    ],
)
def test_every_operator_and_rank_beats_a_dense_dictionary(rng, operator, m, d, degree):
    (x, y), green = wavy(rng, d=d), operator.green(m)
    lam = kp.fit_path(x, y, green, degree=degree, seed=0, callback=lambda _: True)[0].lam / 10
    result = kp.fit(x, y, green, lam=lam, degree=degree, seed=0)
    net, frames = result.network, kp.sample_stiefel(1200, m, d, seed=1)
    offsets = np.einsum("nmd,nd->nm", frames, np.tile(x, (30, 1)))
    assert result.objective <= 1.001 * dictionary_minimum(x, y, green, degree, lam, frames, offsets)
    assert result.objective == pytest.approx(objective(net, x, y, lam), rel=1e-8)
    assert 0 < net.size <= len(x) - len(kp.Polynomial(d, degree).exponents)
    assert abs(net.frames @ net.frames.swapaxes(1, 2) - np.eye(m)).max() < 1e-12


def test_interpolation_on_a_line_costs_the_changes_of_slope(rng):
    x, y = np.linspace(0, 3, 25) + rng.uniform(0, 0.1, 25), rng.standard_normal(25)
    result = kp.fit(x[:, None], y, RIDGE, lam=0, seed=0)
    assert result.converged
    assert result.network(x[:, None]) == pytest.approx(y, abs=1e-6)
    turns = abs(np.diff(np.diff(y) / np.diff(x))).sum()
    assert result.network.seminorm == pytest.approx(turns, rel=1e-4)


def test_interpolation_in_the_plane_matches_the_linear_programme(rng):
    """Optimal ridges pass through two points, so the pairs are a complete dictionary."""
    x, y = wavy(rng, 14)
    first, second = np.triu_indices(14, 1)
    normals = (x[first] - x[second]) @ [[0, 1], [-1, 0]]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    matrix = abs(x @ normals.T - (normals * x[first]).sum(axis=1)) / 2
    columns = np.column_stack([matrix, np.ones(14), x])
    costs = np.append(np.ones(len(normals)), np.zeros(3))
    least = linprog(np.tile(costs, 2), A_eq=np.hstack([columns, -columns]), b_eq=y).fun
    net = kp.fit(x, y, RIDGE, lam=0, seed=0).network
    assert net(x) == pytest.approx(y, abs=1e-6)
    assert net.seminorm <= 1.002 * least
    assert net.size <= 11


def test_interpolation_takes_the_mean_at_repeated_points():
    x = np.array([[-1.0], [0], [0], [1]])
    net = kp.fit(x, [1, -0.5, 0.5, 1], RIDGE, lam=0, seed=0).network
    assert net(x) == pytest.approx([1, 0, 0, 1], abs=1e-6)
    assert net.weights == pytest.approx([-2], rel=1e-6)


@pytest.mark.parametrize("lam", [0, 0.1])
@pytest.mark.parametrize("rows", [1, 2, 30])
def test_a_polynomial_needs_no_atoms(rng, rows, lam):
    x = np.column_stack([rng.standard_normal((rows, 2)) @ [[1, 0, 1], [0, 1, 1]], np.full(rows, 7)])
    for y in (x @ [1, -2, 0, 0] + 5, np.full(rows, 3e9), np.zeros(rows)):
        result = kp.fit(x, y, RIDGE, lam=lam, seed=0)
        assert (result.network.size, result.converged) == (0, True)
        assert result.network(x) == pytest.approx(y, abs=1e-9)


@pytest.mark.parametrize(
    ("origin", "unit", "level", "scale"),
    [(5e6, 1e3, 0, 1), (0, 1e-12, 0, 1), (0, 1, 1e7, 1), (0, 1, 0, 1e-120), (0, 1e20, 0, 1e120)],
)
def test_units_do_not_matter(rng, origin, unit, level, scale):
    x, y = wavy(rng)
    plain = kp.fit(x, y, RIDGE, lam=3e-3, seed=0)
    x, y, lam = origin + unit * x, level + scale * y, 3e-3 * unit * scale
    moved = kp.fit(x, y, RIDGE, lam=lam, seed=0)
    assert moved.objective / scale**2 == pytest.approx(plain.objective, rel=2e-3)
    assert moved.objective == pytest.approx(objective(moved.network, x, y, lam), rel=1e-6, abs=0)


@pytest.mark.parametrize("operator", [kp.BesselPotential(5), kp.FractionalLaplacian(4)])
def test_a_gram_matrix_lost_in_rounding_keeps_the_promises(rng, operator):
    x, y = rng.standard_normal((40, 2)) * [1e-4, 1], rng.standard_normal(40)
    x[0] *= 1e4
    result = kp.fit(x, y, operator.green(2), lam=0, seed=0, max_rounds=5)
    assert result.network.size <= 40
    misfit = abs(result.network(x) - y).max()
    assert misfit < (1e-3 if result.converged else 10)


def test_weights_count_as_repeats(rng):
    (x, y), counts = wavy(rng), rng.integers(0, 4, 40)
    weighted = kp.fit(x, y, RIDGE, lam=3e-3, sample_weight=counts, seed=0)
    repeated = kp.fit(x.repeat(counts, axis=0), y.repeat(counts), RIDGE, lam=3e-3, seed=0)
    assert weighted.objective == pytest.approx(repeated.objective, rel=2e-3)


def test_without_atoms_the_ridge_is_ridge_regression(rng):
    x, y = rng.standard_normal((20, 50)) * rng.uniform(1, 9, 50), rng.standard_normal(20)
    result = kp.fit(x, y, RIDGE, lam=1e3, ridge=0.7, seed=0)
    u = (x - x.mean(axis=0)) / x.std(axis=0)
    slopes = np.linalg.solve(u.T @ u / 20 + 0.7 * np.eye(50), u.T @ y / 20)
    assert result.network.gradient(x[:1])[0] * x.std(axis=0) == pytest.approx(slopes)
    residuals = u @ slopes + y.mean() - y
    assert result.objective == pytest.approx(np.mean(residuals**2) / 2 + 0.35 * slopes @ slopes)


def test_separable_classes_have_no_minimum_without_a_ridge(rng):
    x = rng.standard_normal((50, 2))
    signs = np.sign(x[:, 0])
    free = kp.fit(x, signs, RIDGE, lam=1e-2, loss="logistic", seed=0)
    assert not free.converged
    assert (np.sign(free.network(x)) == signs).all()
    assert kp.fit(x, signs, RIDGE, lam=1e-2, loss="logistic", ridge=1e-3, seed=0).converged


def test_a_path_agrees_with_single_fits_in_the_order_given(rng):
    x, y = wavy(rng)
    lams = [3e-3, 3e-2, 1e-3]
    for lam, result in zip(lams, kp.fit_path(x, y, RIDGE, lams, seed=0), strict=True):
        assert result.lam == lam
        alone = kp.fit(x, y, RIDGE, lam=lam, seed=1)
        assert result.objective == pytest.approx(alone.objective, rel=2e-3)


def test_the_default_path_starts_without_atoms(rng):
    path = kp.fit_path(*wavy(rng, d=1), RIDGE, seed=0)
    seminorms = [result.network.seminorm for result in path]
    assert len(path) == 10
    assert seminorms[0] < 1e-3 * seminorms[1]
    assert seminorms == sorted(seminorms)


@pytest.mark.parametrize("limit", [{"max_atoms": 2}, {"max_atoms": 0}, {"max_rounds": 0}])
def test_a_fit_that_is_cut_short_says_so(rng, limit):
    result = kp.fit(*wavy(rng, 200, 3), norm(2), lam=1e-5, degree=1, seed=0, **limit)
    assert result.network.size <= limit.get("max_atoms", 196)
    assert not result.converged
    assert 1.01 < result.certificate < np.inf


def test_the_callback_sees_each_round_and_can_end_the_fit(rng):
    (x, y), seen = wavy(rng), []
    result = kp.fit(x, y, RIDGE, lam=1e-5, callback=lambda r: seen.append(r) or len(seen) == 3)
    assert len(seen) == 3
    assert not result.converged
    assert result.objective == pytest.approx(objective(seen[-1].network, x, y, 1e-5))


def test_a_seed_fixes_the_result_for_any_thread_count(rng, threads):
    (x, y), found = wavy(rng, 30_000, 3), []
    for count in (1, 3):
        threads(count)
        result = kp.fit(x, y, norm(2), lam=1e-3, degree=1, seed=5, max_rounds=1)
        found.append(result.network.weights)
    assert np.array_equal(*found)


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), (None, False)])
def test_the_progress_bar(rng, capsys, progress, shown):
    kp.fit(*wavy(rng), RIDGE, lam=1e-2, progress=progress)
    assert ("rounds" in capsys.readouterr().err) == shown


def test_ctrl_c_ends_a_fit_and_gives_blas_its_threads_back(rng):
    fit, (x, y) = kp.fit, wavy(rng, 20_000, 8)
    before, interrupt = (
        threadpool_info(),
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)),
    )
    interrupt.start()
    with pytest.raises(KeyboardInterrupt):
        fit(x, y, norm(2), lam=1e-9, degree=1)
    assert threadpool_info() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[0, 1], [np.nan, 2], [1, 1]]}, "X has NaN or infinity in row 1: drop"),
        ({"y": [0, 1, np.inf]}, "y has NaN or infinity in row 2"),
        ({"X": [0, 1, 2]}, r"X must have shape \(M, d\)"),
        ({"X": np.eye(3) * 1e200}, "rescale"),
        ({"X": np.eye(3) * 1e90, "green": kp.FractionalLaplacian(4).green(1)}, "overflows"),
        ({"y": [0, 1]}, r"y must have shape \(3,\)"),
        ({"green": norm(3)}, "at most the 2 features"),
        ({"green": "relu"}, "green must be"),
        ({"lam": -1}, "lam must be finite and >= 0"),
        ({"lam": np.nan}, "lam must be finite"),
        ({"degree": 0}, "degree must be at least 1"),
        ({"X": np.eye(3, 100), "green": norm(2)}, "5151 monomials.*Pass a lower degree"),
        ({"loss": "hinge"}, "loss must be"),
        ({"loss": "logistic", "y": [0.5, 2.5, 1]}, "labels"),
        ({"loss": "logistic", "lam": 0}, "positive lam"),
        ({"sample_weight": [1, -1, 1]}, "negative"),
        ({"sample_weight": [0, 0, 0]}, "zero"),
        ({"sample_weight": [1, 1]}, r"shape \(3,\)"),
        ({"delta": 0}, "delta must be"),
        ({"max_atoms": -1}, "max_atoms must be at least 0"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        kp.fit(**{"X": np.eye(3, 2), "y": [0, 1, 1], "green": RIDGE, "lam": 0.1} | change)


@pytest.mark.gpu
@pytest.mark.parametrize("loss", LOSSES)
def test_a_fit_on_the_gpu_reaches_the_same_minimum(rng, library, loss):
    x, y = wavy(rng, 30, noise=0.3)
    y = (y > 0).astype(int) if loss == "logistic" else y
    options = {"lam": 2e-2, "degree": 1, "loss": loss, "delta": 0.1, "ridge": 1e-3, "seed": 0}
    result = kp.fit(library.up(x), library.up(y), norm(2), **options)
    assert result.converged
    assert result.objective == pytest.approx(kp.fit(x, y, norm(2), **options).objective, rel=1e-3)
