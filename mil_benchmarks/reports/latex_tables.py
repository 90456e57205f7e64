"""LaTeX tables that fit an article's page: they are turned, wrapped and split as needed."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

# Widths are in em.
_TEXT_WIDTH = 35
_WIDTHS_OF_TWO_COLUMNS = {"table": 23, "table*": 47}
_WIDEST_CELL = 13
_GAP = 0.9
_BOLD_FACTOR = 1.16
_MOST_LINES = 34
_LETTERS_PER_CAPTION_LINE = 70
# These are in hundredths, so that their sums are exact.
_LETTER_WIDTHS = {
    **dict.fromkeys("il.,:;!'|[]", 30),
    **dict.fromkeys(" fjrstI()-", 40),
    **dict.fromkeys("0123456789acegoz_/*?$", 50),
    **dict.fromkeys("bdhknpquvxyJS", 57),
    **dict.fromkeys("m%", 85),
    **dict.fromkeys("MW", 105),
}
_OTHER_WIDTH = 80
_FOREIGN_WIDTH = 105
_ESCAPES = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "²": "$^2$",
}
_MARKS = {"best": (r"\underline{\textbf{", "}}"), "level": (r"\textbf{", "}")}
# A line may end after each of these.
_PIECE = re.compile(r"[^ _/-]{1,12}[ _/-]?|[ _/-]")


class Cell(NamedTuple):
    """`mark` is best, level or nothing. `latex` stands for `text`, and is not escaped."""

    text: str
    mark: str = ""
    latex: str = ""


Rows = Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Table:
    """The first of `rows` is the header, and each row starts with its name.

    Attributes
    ----------
    citations : list of str
        BibTeX keys.
    other_corner : str
        What the columns are. Only a table that has this may be turned.
    """

    rows: Rows
    caption: str
    label: str
    citations: Sequence[str]
    other_corner: str = ""

    def turned(self) -> "Table":
        rows = [list(column) for column in zip(*self.rows, strict=True)]
        rows[0][0] = Cell(self.other_corner)
        return replace(self, rows=rows, other_corner=self.rows[0][0].text)


class _Part(NamedTuple):
    """As much of a table as one float holds."""

    rows: Rows
    widths: list[float]


def latex_text(text: str) -> str:
    return _escaped(_tidy(text))


def latex_table(table: Table, columns: int = 1) -> str:
    """For the booktabs package, in an article of so many columns."""
    choices = [table, table.turned()] if table.other_corner else [table]
    places = {"table": _TEXT_WIDTH} if columns == 1 else _WIDTHS_OF_TWO_COLUMNS
    layouts = (
        (list(_parts(each, room)), name) for each in choices for name, room in places.items()
    )
    parts, environment = min(layouts, key=lambda layout: len(layout[0]))
    caption = f"{latex_text(table.caption)} \\cite{{{','.join(table.citations)}}}"
    floats = [_float(parts[0], caption, table.label, environment)]
    continued = f"Table~\\ref{{{table.label}}}, continued."
    for number, part in enumerate(parts[1:], 2):
        floats.append(_float(part, continued, f"{table.label}:{number}", environment))
    return "\n".join(floats)


def _parts(table: Table, text_width: float) -> Iterator[_Part]:
    widths = [_column_width(column) for column in zip(*table.rows, strict=True)]
    line = _LETTERS_PER_CAPTION_LINE * (text_width / _TEXT_WIDTH)
    caption_lines = math.ceil(len(_tidy(table.caption)) / line)
    for columns in _runs(widths[1:], text_width - widths[0], _GAP):
        kept = [0, *(at + 1 for at in columns)]
        own_widths = [widths[at] for at in kept]
        header, *rows = ([row[at] for at in kept] for row in table.rows)
        heights = [_height(row, own_widths) for row in rows]
        room = _MOST_LINES - _height(header, own_widths) - caption_lines
        for run in _runs(heights, max(room, _MOST_LINES / 4), 0):
            yield _Part([header, *(rows[at] for at in run)], own_widths)


def _runs(sizes: Sequence[float], room: float, gap: float) -> list[list[int]]:
    """The positions of `sizes`, cut wherever the next would not fit."""
    runs: list[list[int]] = [[]]
    used = 0.0
    for at, size in enumerate(sizes):
        if runs[-1] and used + gap + size > room:
            runs.append([])
            used = 0.0
        runs[-1].append(at)
        used += gap + size
    return runs


def _column_width(column: Sequence[Cell]) -> float:
    """A header is wrapped as far as it can be, and any other cell only if it is long."""
    header, *cells = column
    widths = [_width(piece) for piece in _pieces(header)]
    widths += [min(_cell_width(cell), _WIDEST_CELL) for cell in cells]
    return math.ceil(10 * max(widths, default=0)) / 10


def _height(row: Sequence[Cell], widths: Sequence[float]) -> int:
    lines = (
        len(_runs([_width(piece) for piece in _pieces(cell)], width, 0))
        for cell, width in zip(row, widths, strict=True)
    )
    return max(lines)


def _float(part: _Part, caption: str, label: str, environment: str) -> str:
    header, *rows = part.rows
    lines = [
        rf"\begin{{{environment}}}[{'htbp' if environment == 'table' else 'tp'}]",
        r"\centering\small",
        rf"\setlength{{\tabcolsep}}{{{_GAP / 2}em}}",
        rf"\caption{{{caption}}}",
        rf"\label{{{label}}}",
        rf"\begin{{tabular}}{{@{{}}l{'r' * (len(header) - 1)}@{{}}}}",
        r"\toprule",
        _line(header, part.widths, "b"),
        r"\midrule",
        *(_line(row, part.widths, "t") for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _line(row: Sequence[Cell], widths: Sequence[float], anchor: str) -> str:
    cells = []
    for at, (cell, width) in enumerate(zip(row, widths, strict=True)):
        before, after = _MARKS.get(cell.mark, ("", ""))
        if _cell_width(cell) <= width:
            cells.append(before + (cell.latex or latex_text(cell.text)) + after)
            continue
        text = cell.latex or r"\allowbreak{}".join(map(_escaped, _pieces(cell)))
        text = text.replace(r" \allowbreak{}", " ")
        side = r"\raggedleft" if at else r"\raggedright"
        cells.append(rf"\parbox[{anchor}]{{{width:.1f}em}}{{{side} {before}{text}{after}\strut}}")
    return " & ".join(cells) + r" \\"


def _cell_width(cell: Cell) -> float:
    factor = _BOLD_FACTOR if cell.mark in _MARKS else 1
    return _width(_tidy(cell.text)) * factor


def _width(text: str) -> float:
    return sum(map(_letter_width, text)) / 100


def _letter_width(letter: str) -> int:
    return _LETTER_WIDTHS.get(letter, _OTHER_WIDTH if letter.isascii() else _FOREIGN_WIDTH)


def _pieces(cell: Cell) -> list[str]:
    return [cell.text] if cell.latex else _PIECE.findall(_tidy(cell.text))


def _tidy(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _escaped(text: str) -> str:
    return "".join(_ESCAPES.get(mark, mark) for mark in text)
