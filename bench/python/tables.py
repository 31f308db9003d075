"""Test error and time of the default estimators, beside LightGBM, an MLP and a Gaussian process.

KPLANE_DATA names a folder with NAME.csv, whose last column is the target, and
splits/NAME_test.txt, which lists the test rows of one split on each line.
"""

import argparse
import os
import sys
import time
import warnings
from pathlib import Path

import kplane as kp
import numpy as np
from harness import print_header, print_machine, print_row
from lightgbm import LGBMRegressor
from scipy.interpolate import RBFInterpolator
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.metrics import log_loss
from sklearn.metrics import root_mean_squared_error as rmse
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

TABLES = ["yacht", "energy", "concrete", "kin8nm", "power", "naval"]
SMALL = 2000  # rows


def read(name: str) -> tuple[np.ndarray, np.ndarray]:
    table = np.loadtxt(Path(os.environ["KPLANE_DATA"], f"{name}.csv"), delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def read_splits(name: str) -> np.ndarray:
    return np.loadtxt(Path(os.environ["KPLANE_DATA"], f"splits/{name}_test.txt"), int, ndmin=2)


def standardised(model):
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), model), transformer=StandardScaler()
    )


def mlp(count: int, seed: int):
    """Its default stopping rule is far too early, above all where an epoch is short."""
    patience = {"max_iter": 2000, "tol": 1e-6, "n_iter_no_change": 50 if count <= SMALL else 10}
    return standardised(MLPRegressor(hidden_layer_sizes=256, random_state=seed, **patience))


def regressors(count: int, d: int, seed: int) -> list:
    trees = {"n_estimators": 1000, "learning_rate": 0.05, "min_child_samples": 5, "verbose": -1}
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(d)) + kernels.WhiteKernel(0.1)
    models = [kp.KPlaneRegressor(random_state=seed), LGBMRegressor(**trees), mlp(count, seed)]
    return models + [standardised(GaussianProcessRegressor(kernel))] * (count <= SMALL)


def timed_fit(model, X, y, test) -> float:
    """Fit all but the test rows, and return the seconds."""
    start = time.perf_counter()
    model.fit(np.delete(X, test, axis=0), np.delete(y, test))
    return time.perf_counter() - start


def cells(scores: np.ndarray) -> list[str]:
    """Describe (split, model, error and seconds), with the lowest mean error in bold."""
    means = scores.mean(axis=0)
    marks = ["**" * int(error == means[:, 0].min()) for error in means[:, 0]]
    return [f"{b}{error:.3g}{b}, {s:.1f} s" for b, (error, s) in zip(marks, means, strict=True)]


def regression(names: list[str], splits: int) -> None:
    print_header("table", "kplane", "LightGBM", "MLP", "GP", "lead", "atoms", "slowest fit, s")
    for name in names:
        (X, y), scores, sizes = read(name), [], []
        for seed, test in enumerate(read_splits(name)[:splits]):
            models = regressors(*X.shape, seed)
            seconds = [timed_fit(model, X, y, test) for model in models]
            errors = [rmse(y[test], model.predict(X[test])) for model in models]
            scores.append(np.transpose([errors, seconds]))
            sizes.append(models[0].network_.size)
        scores = np.array(scores)
        rival = scores[:, 1 + scores[:, 1:, 0].mean(axis=0).argmin(), 0]
        gaps = 100 * (rival - scores[:, 0, 0]) / rival.mean()
        lead = f"{gaps.mean():+.0f}% ± {gaps.std() / np.sqrt(max(len(gaps) - 1, 1)):.0f}"
        row = [*cells(scores), ""][:4]
        print_row(name, *row, lead, int(np.mean(sizes)), scores[:, 0, 1].max())


def classification() -> None:
    print_header("log-loss over 5 folds", "kplane", "MLP on standardised features")
    for name in ("digits", "wine", "breast_cancer"):
        (X, y), scores = getattr(datasets, f"load_{name}")(return_X_y=True), []
        for _, test in StratifiedKFold(shuffle=True, random_state=0).split(X, y):
            peer = make_pipeline(StandardScaler(), MLPClassifier(max_iter=2000, random_state=0))
            models = kp.KPlaneClassifier(random_state=0), peer
            seconds = [timed_fit(model, X, y, test) for model in models]
            errors = [log_loss(y[test], model.predict_proba(X[test])) for model in models]
            scores.append(np.transpose([errors, seconds]))
        print_row(name, *cells(np.array(scores)))


class ThinPlate:
    """SciPy's dense fit of at most 10,000 rows, with the smoothing that suits 2000 of them."""

    def fit(self, X, y) -> None:
        rows = np.random.default_rng(0).permutation(len(X))[:10_000]
        X, y = X[rows], y[rows]

        def error(smoothing: float) -> float:
            return sum(
                np.sum((RBFInterpolator(X[a], y[a], smoothing=smoothing)(X[b]) - y[b]) ** 2)
                for a, b in KFold().split(X[:2000])
            )

        smoothing = min(X.var(axis=0).mean() * np.logspace(-7, 1, 17), key=error)
        self.predict = RBFInterpolator(X, y, smoothing=smoothing)


def scattered() -> None:
    print_header("scattered data", "kplane", "dense thin plate", "atoms")
    for name in ("sic97_rain", "baja_bathymetry"):
        X, y = read(name)
        test = read_splits(name)[0] if name == "sic97_rain" else np.arange(0, len(y), 10)
        models = kp.KPlaneRegressor(random_state=0), ThinPlate()
        seconds = [timed_fit(model, X, y, test) for model in models]
        errors = [rmse(y[test], model.predict(X[test])) for model in models]
        print_row(name, *cells(np.transpose([errors, seconds])[None]), models[0].network_.size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*TABLES, "classes", "scattered"])
    parser.add_argument("--splits", type=int, default=10)
    options = parser.parse_args()
    if "KPLANE_DATA" not in os.environ and options.parts != ["classes"]:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", ConvergenceWarning)
    print_machine()
    if names := [name for name in options.parts if name not in ("classes", "scattered")]:
        regression(names, options.splits)
    for name, part in (("classes", classification), ("scattered", scattered)):
        if name in options.parts:
            print()
            part()


if __name__ == "__main__":
    main()
