"""Showing results: as text, in a notebook, and as a pandas DataFrame."""

from __future__ import annotations

from ._library import TYPE_CHECKING
from ._records import Record

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, TypeVar

    R = TypeVar("R", bound=Record)
    Row = dict[str, object]

_MOST_ROWS_SHOWN = 500
_columns: dict[type[Record], list[str]] = {}


def figure(number: float) -> str:
    """Three significant digits, though the whole part is never rounded away."""
    return f"{number:.0f}" if abs(number) >= 100 else f"{number:.3g}"


def _cell(value: object) -> str:
    if value is None:
        return "-"
    text = figure(value) if isinstance(value, float) else str(value)
    return "".join(each if each.isprintable() else "?" for each in text)


class Tabular:
    """Prints as a table, and shows as one in a notebook."""

    def _rows(self) -> list[Row]:
        raise NotImplementedError

    def _columns(self) -> list[str] | None:
        """Needed only where there may be no row to name them."""
        return None

    def _notes(self) -> list[str]:
        """Lines to stand above the table."""
        return []

    def _arrange(self) -> tuple[list[str], list[list[str]]]:
        rows = self._rows()
        notes = [_cell(note) for note in self._notes()]
        if getattr(self, "simulated", False):
            notes.insert(0, "Simulated devices: nothing here was measured.")
        if len(rows) > _MOST_ROWS_SHOWN:
            notes.append(f"The first {_MOST_ROWS_SHOWN} of {len(rows)} rows:")
        rows = rows[:_MOST_ROWS_SHOWN]
        names = list({key: None for row in rows for key in row if row[key] is not None})
        cells = [[_cell(row.get(name)) for name in names] for row in rows]
        return notes, [names, *cells] if rows else []

    def __str__(self) -> str:
        notes, grid = self._arrange()
        widths = [max(map(len, column)) for column in zip(*grid)]
        lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in grid]
        return "\n".join(notes + lines)

    def _repr_html_(self) -> str:
        from html import escape

        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        notes, grid = self._arrange()
        rows = (f"<tr>{tagged('td' if i else 'th', line)}</tr>" for i, line in enumerate(grid))
        # The classes keep a notebook from reading text between dollar signs as a formula.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}{tagged('div', notes)}<table>{''.join(rows)}</table></div>"

    def to_pandas(self) -> Any:
        """The same table as a DataFrame, with `attrs["simulated"]`. It needs pandas."""
        import pandas

        frame = pandas.DataFrame(self._rows(), columns=self._columns())
        frame.attrs["simulated"] = getattr(self, "simulated", False)
        return frame


def columns_of(kind: type[Record]) -> list[str]:
    """The members that fit a cell."""
    if kind not in _columns:
        hints = kind.__annotations__.items()
        _columns[kind] = [name for name, hint in hints if not hint.startswith(("dict[", "tuple["))]
    return _columns[kind]


def flatten(record: Record) -> Row:
    """A record's cells. Another record among them, such as a device, goes by its text."""
    members = {name: getattr(record, name) for name in columns_of(type(record))}
    return {name: str(each) if isinstance(each, Record) else each for name, each in members.items()}


class Table(Tabular, list["R"]):
    """A list of records. `missing` says, by id, why a device could not add its own."""

    def __init__(
        self,
        kind: type[R],
        records: Iterable[R],
        simulated: bool = False,
        missing: dict[str, str] | None = None,
    ) -> None:
        super().__init__(records)
        self._kind = kind
        self.simulated = simulated
        self.missing = missing or {}

    def _rows(self) -> list[Row]:
        return [flatten(record) for record in self]

    def _columns(self) -> list[str]:
        return columns_of(self._kind)

    def _notes(self) -> list[str]:
        return [f"{device}: {reason}" for device, reason in self.missing.items()]
