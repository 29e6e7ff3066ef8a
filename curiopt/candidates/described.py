"""What rules and terms have in common: a frozen dataclass whose name is the Python that makes it."""

from dataclasses import MISSING, dataclass, fields
from typing import Any

from curiopt.data.caching import cached

_SHOWN = 3


@dataclass(frozen=True, repr=False)
class Described:
    """A part of the program that summaries and errors can name, and that a settings file can hold."""

    @cached
    def name(self) -> str:
        """It as it is written in Python, which is how summaries and errors name it."""
        keywords = {field.name for field in fields(self) if field.kw_only}
        written = (f"{key}=" * (key in keywords) + _brief(value) for key, value in self.arguments().items())
        return f"{type(self).__name__}({', '.join(written)})"

    def __repr__(self) -> str:
        return self.name

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, so that a job can refuse a missing one before any training."""
        return ()

    @property
    def vector_columns(self) -> tuple[str, ...]:
        """Those that it reads as vectors. A recommender's item factors may fill one, and lists leave them out."""
        return ()

    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults, those by position first."""
        ordered = sorted(fields(self), key=lambda field: (field.kw_only, field.name == "priority"))
        pairs = ((field, getattr(self, field.name)) for field in ordered)
        return {f.name: value for f, value in pairs if f.default is MISSING or repr(value) != repr(f.default)}

    def _keep(self, **checked: Any) -> None:
        """Replace arguments by their checked form, which a frozen dataclass does not otherwise allow."""
        vars(self).update(checked)


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        entries = [f"{key!r}: {_brief(value[key])}" for key, _ in zip(value, range(_SHOWN), strict=False)]
    elif isinstance(value, tuple):
        entries = [repr(entry) for entry in value[:_SHOWN]]
    else:
        return repr(value).removesuffix(".0") if isinstance(value, float) else repr(value)
    if len(value) > _SHOWN:
        entries.append(f"and {len(value) - _SHOWN:,} more")
    return ("{%s}" if isinstance(value, dict) else "[%s]") % ", ".join(entries)
