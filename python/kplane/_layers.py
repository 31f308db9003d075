"""The layers of a tilt series, each of which is a problem of its own."""

from typing import TYPE_CHECKING, NamedTuple, Self

from ._calls import VIEWS_TO_VIEWS, Side

if TYPE_CHECKING:
    from ._transform import KPlaneTransform


class Layers(NamedTuple):
    """Detector row i, from `begin` up to `end`, sees layer `first + sign * i` of the grid."""

    row_axis: int
    grid_axis: int
    sign: int
    first: int
    begin: int
    end: int

    @classmethod
    def of(cls, op: "KPlaneTransform", sides: tuple[Side, Side]) -> Self | None:
        """Return them for a call between these sides, or None if the layers are not separate."""
        if not (stacked := op._native.stacked_axes()):
            return None
        row_axis, grid_axis, sign, first = stacked[0]
        rows, layers = op.detector_shape[row_axis], op.shape[grid_axis]
        if sides == VIEWS_TO_VIEWS:
            return cls(*stacked[0], 0, rows)
        lowest = -first if sign > 0 else first + 1 - layers
        return cls(*stacked[0], max(lowest, 0), min(lowest + layers, rows))

    def axis(self, side: Side) -> int:
        """Return the axis that counts them, in one volume or in its views."""
        return 1 + self.row_axis if side == "views" else self.grid_axis

    def span(self, side: Side, low: int, high: int) -> tuple[int, int]:
        """Return where some rows lie along that axis."""
        if side == "views":
            return low, high
        if self.sign > 0:
            return self.first + low, self.first + high
        return self.first + 1 - high, self.first + 1 - low
