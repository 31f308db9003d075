"""scikit-learn estimators that choose their own scaling, rank, λ and ridge."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._arguments import as_host_array
from .._libraries import gpu_of
from .._memory import Memory
from .._places import ArrayIn
from .._running import one_blas_thread, progress_bar
from .._shapes import Float64Array
from . import inputs
from .learn import learn
from .losses import Logistic, Loss, Squared
from .members import Setting
from .problem import Sample
from .skip import moments

Auto = Literal["auto"]

_SHARED_DOCS = """

    Parameters
    ----------
    rank : "auto" or int
        The rank m of the atoms, from 1 (ridges) to the number of features (radial functions).
    lam : "auto" or float
        The weight of the seminorm, for standardised features and targets. A number gives the one
        network that `kplane.fit` finds at that λ.
    ridge : "auto" or float
        The penalty on the skip connection's coefficients. "auto" makes it follow λ.
    n_networks : "auto" or int
        How many sparse networks are averaged into `network_`. "auto" takes up to 8, and fewer
        where each is slow to fit. With 1, there are fewer atoms than rows.
    max_atoms : int or None
        A cap on the atoms of `network_`.
    progress : bool or None
        Whether to show a bar. By default, long fits on a terminal do.
    random_state : int, RandomState or None
        Fixes the folds and the search for atoms.

    Attributes
    ----------
    network_ : Network
        The fitted function of the raw features.
    rank_ : int
        The rank that was chosen.
    lam_ : float
        The λ that was chosen. Where networks differ in it, that of the main part.
    ridge_ : float
        The ridge, likewise.
    feature_importances_ : (d,)
        Each standardised feature's share of the mean squared gradient on the training rows.
    subspace_ : (k, d)
        Orthonormal rows that span the directions in which the network varies, strongest first.
    subspace_importances_ : (k,)
        Each row's share of the mean squared gradient.
    """


def _on_host(array: ArrayIn) -> Any:
    return array if gpu_of(array) is None else as_host_array(array, "an array")


def _unless_auto(value: Any, name: str, read: Any, *limits: int) -> Any:
    return None if isinstance(value, str) and value == "auto" else read(value, name, *limits)


class _Estimator(BaseEstimator):
    def __init__(
        self,
        rank: int | Auto = "auto",
        lam: float | Auto = "auto",
        *,
        ridge: float | Auto = "auto",
        n_networks: int | Auto = "auto",
        max_atoms: int | None = None,
        progress: bool | None = None,
        random_state: Any = None,
    ) -> None:
        self.rank = rank
        self.lam = lam
        self.ridge = ridge
        self.n_networks = n_networks
        self.max_atoms = max_atoms
        self.progress = progress
        self.random_state = random_state

    def _fit(self, given: ArrayIn, sample: Sample, loss: Loss, outputs: tuple[int, ...]) -> Self:
        """Fit in the memory of the `given` array."""
        rank = _unless_auto(self.rank, "rank", inputs.as_count, 1)
        if rank is not None and rank > self.n_features_in_:
            raise ValueError(f"rank must be at most n_features = {self.n_features_in_}, got {rank}")
        cap = self.max_atoms
        seed = check_random_state(self.random_state).randint(2**31 - 1, size=4)
        with one_blas_thread(), Memory(given) as memory, progress_bar(self.progress) as bar:
            setting = Setting(
                loss=loss,
                rank=rank,
                lam=_unless_auto(self.lam, "lam", inputs.as_number, isinstance(loss, Logistic)),
                ridge=_unless_auto(self.ridge, "ridge", inputs.as_number),
                networks=_unless_auto(self.n_networks, "n_networks", inputs.as_count, 1),
                max_atoms=None if cap is None else inputs.as_count(cap, "max_atoms"),
                memory=memory,
                rng=np.random.default_rng(seed),
                bar=bar,
            )
            self.network_, self.lam_, self.ridge_ = learn(setting, sample, outputs)
        self.rank_ = self.network_.rank
        self._describe(sample)
        return self

    def _describe(self, sample: Sample) -> None:
        net, d = self.network_, self.n_features_in_
        X, _, shares = sample.only(slice(None, None, 1 + sample.targets.size * d // 2**22))
        slopes = net.gradient(X).reshape(len(X), -1, d) * np.sqrt(shares)[:, None, None]
        slopes = slopes.reshape(-1, d) / (abs(slopes).max() or 1)  # or squares could overflow
        standard = slopes * moments(X, shares)[1]
        squares = ((standard / (abs(standard).max() or 1)) ** 2).sum(axis=0)
        self.feature_importances_ = squares / (squares.sum() or 1)
        _, sizes, axes = np.linalg.svd(slopes, full_matrices=False)
        kept = sizes > 1e-8 * sizes[0]
        self.subspace_ = axes[kept]
        self.subspace_importances_ = sizes[kept] ** 2 / (sizes**2).sum()

    def _values(self, X: ArrayIn) -> Float64Array:
        check_is_fitted(self, "network_")
        points = validate_data(self, _on_host(X), dtype=np.float64, reset=False)
        return np.asarray(self.network_(points, check_finite=False, device=gpu_of(X)), float)


class KPlaneRegressor(RegressorMixin, _Estimator):
    __doc__ = (
        "Least-squares regression by a k-plane network, for one output or many." + _SHARED_DOCS
    )

    def fit(self, X: ArrayIn, y: ArrayIn, sample_weight: ArrayIn = None) -> Self:
        """Choose the settings on held-out rows of (X, y), and then fit all the rows."""
        points, y = validate_data(
            self, _on_host(X), _on_host(y), dtype=np.float64, multi_output=True, y_numeric=True
        )
        sample = inputs.distinct_rows(points, y, sample_weight)
        return self._fit(X, sample, Squared(), y.shape[1:])

    def predict(self, X: ArrayIn) -> Float64Array:
        """Return `network_(X)`."""
        return self._values(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class KPlaneClassifier(ClassifierMixin, _Estimator):
    __doc__ = (
        "Classification by one k-plane network, whose outputs go through a softmax.\n\n"
        "    With two classes it has one output, the logit of the second." + _SHARED_DOCS
    )

    def fit(self, X: ArrayIn, y: ArrayIn, sample_weight: ArrayIn = None) -> Self:
        """Choose the settings on held-out rows of (X, y), and then fit all the rows."""
        points, y = validate_data(self, _on_host(X), _on_host(y), dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        count = len(self.classes_)
        chances = labels if count <= 2 else labels[:, None] == np.arange(count)
        sample = inputs.distinct_rows(points, chances, sample_weight)
        if not np.ptp(sample.targets, axis=0).any():
            raise ValueError("y has only one class among the rows with a weight, and needs two")
        return self._fit(X, sample, Logistic(), chances.shape[1:])

    def decision_function(self, X: ArrayIn) -> Float64Array:
        """Return the logits, `network_(X)`."""
        return self._values(X)

    def predict_log_proba(self, X: ArrayIn) -> Float64Array:
        """Return the logarithms of `predict_proba`."""
        logits = self._values(X)
        logits = np.column_stack([np.zeros(len(logits)), logits]) if logits.ndim == 1 else logits
        result: Float64Array = log_softmax(logits, axis=1)
        return result

    def predict_proba(self, X: ArrayIn) -> Float64Array:
        """Return the chance of each of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayIn) -> NDArray[Any]:
        """Return the likeliest class."""
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])
