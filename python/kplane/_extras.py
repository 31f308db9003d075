"""The packages that only an adapter needs."""

import importlib.util


def require_extra(package: str, extra: str) -> None:
    """Raise an ImportError that names the extra, unless the package is installed."""
    if importlib.util.find_spec(package) is None:
        raise ModuleNotFoundError(
            f"this part of kplane needs {package}: install kplane with its extra [{extra}], "
            f'as in pip install ".[{extra}]"',
            name=package,
        )
