"""The estimators: scikit-learn's contract, awkward data, and what they say they learned."""

import pickle

import kplane as kp
import numpy as np
import pandas as pd
import pytest
from kplane._memory import Memory
from kplane._training.losses import Squared
from kplane._training.problem import Problem, Sample
from kplane._training.smoother import Smoother
from scipy.interpolate import RBFInterpolator
from scipy.linalg import subspace_angles
from sklearn.datasets import load_wine
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

QUICK = {"rank": 1, "lam": 1e-2}


def regressor(**settings):
    return kp.KPlaneRegressor(random_state=0, **settings)


def classifier(**settings):
    return kp.KPlaneClassifier(random_state=0, **settings)


def bump(X):
    return np.exp(-3 * (X[:, 0] ** 2 + X[:, -1] ** 2))


@parametrize_with_checks([regressor(**QUICK), classifier(**QUICK)])
def test_scikit_learns_checks_at_fixed_settings(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([kp.KPlaneRegressor(), kp.KPlaneClassifier()])
def test_scikit_learns_checks_at_the_defaults(estimator, check):
    check(estimator)


def test_the_network_is_the_prediction_and_can_be_saved(rng, tmp_path):
    X, fresh = rng.uniform(-1, 1, (2, 120, 3))
    model = regressor().fit(5 * X + 3, np.column_stack([bump(X), X[:, 0]]))
    predicted = model.predict(5 * fresh + 3)
    assert r2_score(np.column_stack([bump(fresh), fresh[:, 0]]), predicted) > 0.98
    model.network_.save(tmp_path / "net.kpn")
    assert np.array_equal(kp.Network.load(tmp_path / "net.kpn")(5 * fresh + 3), predicted)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(5 * fresh + 3), predicted)


def test_a_given_lam_is_that_of_fit_on_standardised_data(rng):
    X = rng.uniform(-1, 1, (50, 2)) * [1, 300]
    y = 40 * bump(X / [1, 300]) + 7
    model = regressor(rank=2, lam=1e-3, ridge=0).fit(X, y)
    assert (model.rank_, model.lam_, model.ridge_) == (2, 1e-3, 0)
    U, z = StandardScaler().fit_transform(X), (y - y.mean()) / y.std()
    want = kp.fit(U, z, model.network_.green, lam=1e-3, degree=1, seed=0).network(U)
    assert (model.predict(X) - y.mean()) / y.std() == pytest.approx(want, abs=0.02)


def test_a_grid_search_with_two_jobs_on_a_data_frame(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (80, 2)), columns=["east", "north"]).assign(day=1)
    y = pd.Series(bump(X.to_numpy()[:, :2]))
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), regressor(rank=2))
    search = GridSearchCV(pipeline, {"kplaneregressor__lam": [10, 1e-3]}, cv=2, n_jobs=2).fit(X, y)
    assert search.best_params_ == {"kplaneregressor__lam": 1e-3}
    assert list(search.best_estimator_[-1].feature_names_in_) == ["east", "north", "day"]


def test_a_planted_plane_is_found(rng):
    X, hidden = rng.standard_normal((500, 10)), np.zeros((2, 10))
    hidden[:, :4] = [[1, 1, 0, 1], [0, 1, -1, -1]] / np.sqrt(3)
    units = rng.uniform(1, 2, 10)
    model = regressor(rank=2).fit(X * units, np.cos(np.hypot(*hidden @ X.T)))
    assert subspace_angles(model.subspace_[:2].T, (hidden / units).T).max() < 0.05
    assert model.subspace_importances_[:2].sum() > 0.98
    assert model.feature_importances_ == pytest.approx((hidden**2).sum(axis=0) / 2, abs=0.05)


@pytest.mark.parametrize("limit", [{"n_networks": 1}, {"max_atoms": 7}, {"max_atoms": 0}])
def test_limits_on_the_size(rng, limit):
    X = rng.uniform(-1, 1, (40, 2))
    assert regressor(rank=1, **limit).fit(X, bump(X)).network_.size <= limit.get("max_atoms", 37)


AWKWARD = {
    "constant and collinear columns": lambda X: np.column_stack([X, X[:, 0] * 0 + 0.1, 2 * X]),
    "map coordinates": lambda X: 100 * X + [4.5e5, 5.2e6],
    "unlike units": lambda X: X * [1e-30, 1e30],
    "float32 in Fortran order": lambda X: np.asfortranarray(X, np.float32),
}


@pytest.mark.parametrize("change", AWKWARD.values(), ids=AWKWARD)
def test_awkward_features(rng, change):
    X, fresh = rng.uniform(-1, 1, (2, 100, 2))
    model = regressor(rank=2).fit(change(X), bump(X))
    assert r2_score(bump(fresh), model.predict(change(fresh))) > 0.98


@pytest.mark.parametrize(("level", "scale"), [(0, 1e-200), (0, 1e200), (1e9, 1)])
def test_one_feature_with_repeated_rows_and_a_target_of_any_scale(rng, level, scale):
    X = np.linspace(-1, 1, 25).repeat(2)[:, None]
    y = level + scale * (bump(X) + np.tile([-0.02, 0.02], 25) * rng.random(25).repeat(2))
    assert (regressor().fit(X, y).predict(X) - level) / scale == pytest.approx(bump(X), abs=0.05)


@pytest.mark.parametrize("rows", [1, 2, 3, 20])
def test_few_rows_and_constants(rng, rows):
    X, y = rng.standard_normal((rows, 3)), rng.standard_normal(rows)
    assert abs(regressor().fit(X, y).predict(X) - y).max() <= np.ptp(y) + 1e-12
    assert regressor().fit(X * 0, y).predict(X) == pytest.approx(np.full(rows, y.mean()))
    flat = regressor().fit(X, np.full(rows, 0.1))
    assert flat.predict(X + 1) == pytest.approx(np.full(rows, 0.1))
    assert (flat.network_.size, flat.subspace_.shape) == (0, (0, 3))


def test_the_smoothing_spline_is_scipys(rng):
    (X, fresh), weights = rng.uniform(0, 3, (2, 30, 2)), rng.uniform(1, 5, 30)
    sample = Sample(X, rng.standard_normal((30, 2)), weights / weights.sum())
    green = kp.FractionalLaplacian(4).green(2, normalized=True)
    problem = Problem(sample, green, Squared(), 2, Memory())
    network = problem.network(Smoother(problem, sample).model(1e-3))
    want = RBFInterpolator(X, sample.targets, smoothing=1e-3 / sample.shares, degree=2)
    assert network(fresh) == pytest.approx(want(fresh), abs=1e-9)


def test_more_features_than_rows(rng):
    X = rng.standard_normal((1050, 5)) @ rng.standard_normal((5, 500))
    X += rng.standard_normal(X.shape)
    y = X @ rng.standard_normal(500) / 50 + 0.3 * rng.standard_normal(1050)
    ours, theirs = (
        np.std(model.fit(X[:50], y[:50]).predict(X[50:]) - y[50:])
        for model in (regressor(), RidgeCV())
    )
    assert ours < 1.05 * theirs


def test_separable_classes_with_any_labels(rng):
    X = rng.standard_normal((60, 2))
    X[:, 0] += np.sign(X[:, 0])
    labels = np.where(X[:, 0] > 0, "right", "left")
    model = classifier().fit(X, labels)
    assert list(model.predict([[-3, 0], [3, 0]])) == ["left", "right"]
    assert log_loss(labels, model.predict_proba(X)) < 0.01
    assert abs(model.decision_function(X)).max() < 1e3


def test_rings_and_a_class_of_one_row(rng):
    X, fresh = rng.uniform(-1, 1, (2, 200, 2))
    labels = (bump(X) > 0.2).astype(int)
    labels[0] = 2
    model = classifier(rank=2).fit(X, labels)
    assert model.score(fresh, bump(fresh) > 0.2) > 0.88
    assert model.network_(fresh).shape == (200, 3)


def test_wine():
    X, fresh, y, truth = train_test_split(*load_wine(return_X_y=True), random_state=0)
    assert log_loss(truth, classifier().fit(X, y).predict_proba(fresh)) < 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rank": 3}, "at most n_features = 2"),
        ({"rank": "best"}, "rank must be an integer"),
        ({"lam": -1}, "lam must be"),
        ({"ridge": np.inf}, "ridge must be"),
        ({"n_networks": 0}, "n_networks must be at least 1"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        regressor(**settings).fit(np.eye(3, 2), [0, 1, 2])


@pytest.mark.gpu
def test_an_estimator_takes_gpu_arrays(rng, library):
    X = rng.uniform(-1, 1, (30, 2))
    model = regressor(rank=2, lam=1e-2).fit(library.up(X), library.up(bump(X)))
    want = regressor(rank=2, lam=1e-2).fit(X, bump(X)).predict(X)
    assert model.predict(library.up(X)) == pytest.approx(want, abs=0.01)


def test_a_default_fit_does_not_depend_on_the_thread_count(rng, threads):
    X, networks = rng.standard_normal((60, 4)), []
    for count in 1, 5:
        threads(count)
        networks.append(kp.KPlaneRegressor(random_state=0).fit(X, np.sin(X[:, 0])).network_)
    assert pickle.dumps(networks[0]) == pickle.dumps(networks[1])
