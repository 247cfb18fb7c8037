"""Tables in Word, with columns as wide as their words. One that is wider than the page continues below."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import escape
from itertools import takewhile
from math import ceil
from string import digits
from typing import Any

import numpy as np
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Twips
from rich.cells import cell_len

from everyarm.render.blocks import Grid

TWIPS_OF_A_CHARACTER = 81  # a digit of the tables' font
MARGINS, LONGEST_WORD = 3, 32  # in digits
RELATIVE_WIDTHS = {
    **dict.fromkeys("mwMW%", 1.75),
    **dict.fromkeys("-()frt", 0.7),
    **dict.fromkeys(" .,:;ijlI", 0.55),
    **dict.fromkeys(digits, 1.0),
}
MOST_LABEL_COLUMNS = 3
MOST_ROWS_KEPT_TOGETHER = 12
ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def legal(text: str) -> str:
    return ILLEGAL_IN_XML.sub(" ", text)


def _lines(number: str) -> list[str]:
    """An estimate may be parted from its interval, which is itself never broken."""
    return re.split(r" (?=\()|(?<=,) ", number)


@lru_cache(maxsize=4096)
def _width(text: str) -> float:
    """Roughly, in digits, with room for bold."""
    return sum(RELATIVE_WIDTHS.get(letter, 1.3 if letter.isupper() else 1.05 * cell_len(letter)) for letter in text)


def _widest(texts: Iterable[str]) -> float:
    return max(map(_width, sorted(set(texts), key=len)[-20:]), default=0)


def _least_widths(grid: Grid) -> list[int]:
    widths = []
    for (header, *cells), numeric in zip(zip(grid.header, *grid.rows), grid.numeric):
        words = (word for text in ([header] if numeric else [header, *cells]) for word in text.split())
        of_numbers = _widest(line for text in cells for line in _lines(text)) if numeric else 0
        widths.append(ceil(max(min(_widest(words), LONGEST_WORD), of_numbers)) + MARGINS)
    return widths


def _widths(grid: Grid, columns: list[int], room: int) -> list[int]:
    """In proportion to their text. Where that will not fit, the widest give way, as far as their longest words."""
    least = np.array(_least_widths(grid))[columns]
    longest = np.ceil([_widest(row[at] for row in grid.rows) for at in columns]) + MARGINS
    wanted = least if grid.is_matrix else np.maximum(longest, least)
    share = np.sqrt(wanted / wanted.max()) if grid.is_wide else 1.0  # a column of sentences gets more
    capped = (np.clip(cap * share, least, wanted) for cap in range(room, 0, -1))
    widths = next((one for one in capped if one.sum() <= room), least)
    return (widths / widths.sum() * room).astype(int).tolist()


def column_groups(grid: Grid, twips: int) -> Iterator[list[int]]:
    """Each repeats the leading labels, and fits the page. That also keeps it within Word's limit of 63 columns."""
    least, room = _least_widths(grid), twips // TWIPS_OF_A_CHARACTER
    labels = list(takewhile(lambda at: at == 0 or not grid.numeric[at], range(len(least))))[:MOST_LABEL_COLUMNS]
    groups = [list(labels)]
    for column in range(len(labels), len(least)):
        if len(groups[-1]) > len(labels) and sum(least[at] for at in groups[-1]) + least[column] > room:
            groups.append(list(labels))
        groups[-1].append(column)
    if grid.is_matrix and len(groups) > 1:  # so that the last is no stray column
        groups = [[*labels, *part.tolist()] for part in np.array_split(np.arange(len(labels), len(least)), len(groups))]
    return iter(groups)


def _cell(lines: list[str], width: int, side: str, *, is_bold: bool, is_shaded: bool, keeps: bool) -> str:
    shade = '<w:shd w:val="clear" w:fill="E7EEF4"/>' if is_shaded else ""
    text = "<w:br/>".join(f"<w:t>{escape(legal(line))}</w:t>" for line in lines)
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{width * TWIPS_OF_A_CHARACTER}" w:type="dxa"/>{shade}</w:tcPr><w:p><w:pPr>'
        f'<w:pStyle w:val="TableText"/>{"<w:keepNext/>" if keeps else ""}<w:jc w:val="{side}"/></w:pPr>'
        f"<w:r>{'<w:rPr><w:b/></w:rPr>' if is_bold else ''}{text}</w:r></w:p></w:tc>"
    )


def add_table(document: Any, grid: Grid, columns: list[int], twips: int) -> None:
    """The rows are written as XML, since python-docx takes time quadratic in a table's cells."""
    table = document.add_table(0, len(columns))
    table._tbl.tblStyle_val = "TableGrid"  # by its id, which needs no search
    table.autofit = False
    widths = _widths(grid, columns, twips // TWIPS_OF_A_CHARACTER)
    for column, width in zip(table.columns, widths):
        column.width = Twips(width * TWIPS_OF_A_CHARACTER)
    is_split = {
        at: grid.numeric[at] and (grid.is_matrix or _widest(row[at] for row in grid.rows) + MARGINS > width)
        for at, width in zip(columns, widths)
    }
    number_side = "center" if grid.is_matrix else "right"
    for at, row in enumerate([grid.header, *grid.rows], -1):
        is_header = at < 0
        cells = "".join(
            _cell(
                _lines(row[column]) if is_split[column] and not is_header else [row[column]],
                width,
                number_side if grid.numeric[column] else "left",
                is_bold=is_header or (at, column) in grid.strong or (grid.is_matrix and column == 0),
                is_shaded=is_header or (grid.is_matrix and column == at + 1),
                keeps=at < 1 or len(grid.rows) <= MOST_ROWS_KEPT_TOGETHER,
            )
            for column, width in zip(columns, widths)
        )
        repeat = "<w:tblHeader/>" if is_header else ""
        table._tbl.append(parse_xml(f"<w:tr {nsdecls('w')}><w:trPr><w:cantSplit/>{repeat}</w:trPr>{cells}</w:tr>"))
