"""The sliding Frank–Wolfe solver, and the estimators built on it."""
