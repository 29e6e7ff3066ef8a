"""The look of the figures, and figures as SVG text or as files. None of this needs a display."""

import io
import re
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from curiopt.data.atomic import PathLike, replacing
from curiopt.errors import InputError

Draw = Callable[[Axes], object]
Size = tuple[float, float]

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8c8c8c")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
SIZE = (7.6, 4.0)
FIGURE_FORMATS = ("pdf", "svg", "png")

_STYLE: Any = {
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a919c",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8eaee",
    "legend.frameon": False,
    "font.size": 10,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}


def axis(ax: Axes | None) -> Axes:
    """The given axis, or that of a new pyplot figure, which a notebook or `plt.show()` displays."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    with matplotlib.rc_context(_STYLE):
        return pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()


def literal(text: object) -> str:
    """A user's text as a label: matplotlib reads `$` as mathematics, and legends skip a leading `_`."""
    label = str(text).replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label


def _drawn(draw: Draw, size: Size) -> Figure:
    figure = Figure(figsize=size, layout="constrained")
    draw(figure.add_subplot())
    return figure


def inline_svg(draw: Draw, *, size: Size = SIZE, name: str = "figure") -> str:
    """An `<svg>` element whose text is text. Figures on one page need different names."""
    buffer = io.StringIO()
    inline: Any = {**_STYLE, "svg.fonttype": "none", "svg.hashsalt": name}
    with matplotlib.rc_context(inline), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        _drawn(draw, size).savefig(buffer, format="svg", metadata=no_metadata)
    document = buffer.getvalue()
    # Every figure numbers its groups from 1, and ids must be unique on a page.
    return re.sub(r'<g id="\w+_\d+"', "<g", document[document.index("<svg") :])


def check_figure_formats(figures: Iterable[str]) -> list[str]:
    """The formats as a list, or an error that names one that is not written."""
    formats = [name.lower() for name in ([figures] if isinstance(figures, str) else figures)]
    if unknown := [name for name in formats if name not in FIGURE_FORMATS]:
        raise InputError(
            f"figures are not written as {unknown[0]!r}. Choose from: {', '.join(FIGURE_FORMATS)}."
        )
    return formats


def save_figure(draw: Draw, path: PathLike, *, size: Size = SIZE) -> None:
    """Write a figure in the format that the suffix names, such as `.pdf` or `.svg`."""
    with matplotlib.rc_context(_STYLE), replacing(path) as scratch:
        _drawn(draw, size).savefig(scratch, format=Path(path).suffix[1:], dpi=200)
