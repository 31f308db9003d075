"""Train a regressor on features far from the origin, and save it with some of its predictions."""

import kplane as kp
import numpy as np

X = np.random.default_rng(0).normal(size=(300, 3)) * [1, 20, 0.1] + [5, -300, 0]
y = 40 + np.hypot(X[:, 0] - 5, X[:, 2] * 10) + X[:, 1] / 20
model = kp.KPlaneRegressor(rank=2, lam=1e-3, random_state=0).fit(X[:200], y[:200])
assert model.network_.size > 0
model.network_.save("model.kpn")
np.savetxt("predictions.txt", np.column_stack([X[200:], model.predict(X[200:])]))
