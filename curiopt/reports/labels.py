"""Labels beside their marks, placed so that they cover no other label and few dots."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from curiopt_solvers.program.arrays import Floats

# In points: the two fonts, a line's height, and the room that a mark takes.
_NAME, _NOTE, _LINE, _MARK = 11, 8.5, 11.5, 8
# A character's mean width, as a share of its font's size.
_WIDTH = 0.6
# How many points further from its mark a label goes to uncover one dot, and to clear a label or the frame.
_DOT, _CLASH = 4, 1e4


class Label(NamedTuple):
    """A name over a few lines of notes, for the mark at `point`."""

    point: tuple[float, float]
    name: str
    notes: Sequence[str]
    colour: str


def add_labels(ax: Axes, labels: Sequence[Label], dots: Floats) -> None:
    """Put each label above, below or beside its mark, with a line to it if it is far. `dots` has a row for each.

    The axis must have its final limits.
    """
    points_per_pixel = 72 / ax.figure.dpi
    frame, dots = (
        Bbox(ax.bbox.get_points() * points_per_pixel),
        ax.transData.transform(dots) * points_per_pixel,
    )
    marks = [ax.transData.transform(label.point) * points_per_pixel for label in labels]
    taken = [Bbox([mark - _MARK + 1, mark + _MARK - 1]) for mark in marks]
    for label, mark in zip(labels, marks, strict=True):
        width = _WIDTH * max([_NAME * len(label.name), *(_NOTE * len(note) for note in label.notes)])
        box = _best_place(mark, np.array([width, _LINE * (1 + len(label.notes)) + 3]), frame, taken, dots)
        taken.append(box)
        _write(ax, label, box.translated(*-mark))


def _best_place(mark: Floats, size: Floats, frame: Bbox, taken: Sequence[Bbox], dots: Floats) -> Bbox:
    places = []
    for distance in range(_MARK, 160, 4):
        for direction in ((0, 1), (1, 0), (-1, 0), (0, -1), (1, 1), (-1, 1)):
            middle = mark + np.array(direction) * (distance + size / 2)
            box = Bbox([middle - size / 2, middle + size / 2])
            clashes = box.count_overlaps(taken) + 2 - frame.count_contains(box.get_points())
            places.append((distance + _DOT * box.count_contains(dots) + _CLASH * clashes, box))
    return min(places, key=lambda place: place[0])[1]


def _write(ax: Axes, label: Label, box: Bbox) -> None:
    """`box` is in points from the mark."""
    offset: dict[str, Any] = {"xy": label.point, "textcoords": "offset points"}
    lines = [(note, _NOTE, "#3c4452", "normal") for note in reversed(label.notes)]
    for place, (text, size, colour, weight) in enumerate([*lines, (label.name, _NAME, label.colour, "bold")]):
        at = (box.x0 + box.x1) / 2, box.y0 + 1 + place * _LINE
        ax.annotate(
            text, xytext=at, size=size, color=colour, weight=weight, ha="center", va="bottom", **offset
        )
    nearest = np.clip(0, box.min, box.max)
    if np.abs(nearest).max() > 2 * _MARK:
        line = {"arrowstyle": "-", "color": label.colour, "linewidth": 0.7, "shrinkA": 0}
        ax.annotate("", xytext=tuple(nearest), arrowprops=line, zorder=2, **offset)
