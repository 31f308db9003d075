"""The transform's calls as data, so that adapters can pass them on."""

from typing import Literal, NamedTuple

type Side = Literal["volume", "views"]

NAMES = {"volume": "the volume f", "views": "the views g"}
TO_VIEWS: tuple[Side, Side] = "volume", "views"
TO_VOLUME: tuple[Side, Side] = "views", "volume"
VIEWS_TO_VIEWS: tuple[Side, Side] = "views", "views"

WINDOWED = "filter", "fbp", "fbp_adjoint"
TRANSPOSES = {
    "forward": "adjoint",
    "adjoint": "forward",
    "fbp": "fbp_adjoint",
    "fbp_adjoint": "fbp",
}


class Call(NamedTuple):
    """A method of the core's transform."""

    name: str
    window: str | None = None

    @property
    def transposed(self) -> "Call":
        return self._replace(name=TRANSPOSES[self.name])


def sides_of(name: str) -> tuple[Side, Side]:
    """Return what a call reads, and what it writes."""
    if name == "filter":
        return VIEWS_TO_VIEWS
    return TO_VIEWS if name in ("forward", "fbp_adjoint") else TO_VOLUME
