"""Numbers as people type them."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from everyarm.core.arrays import Array, Flags, Floats

MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "nan", "nr", "null", "none", ".", "-", "–", "—", "?"})
MINUS_SIGNS = str.maketrans("−–", "--")
PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
SPELLINGS = {  # by decimal mark: digits in groups of three, which are the only place for the other mark
    mark: re.compile(rf"[+-]?([1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+|\d*)([{mark}]\d*)?([eE][+-]?\d+)?")
    for mark, other in (".,", ",.")
}
# What spreadsheets show for a formula that fails, in any language: #DIV/0!, #WERT!, #¿NOMBRE?, Err:502.
ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/]*[!?]|#N/A|#NV|#GETTING_DATA|Err:\d{3}")
UNCALCULATED = "#UNCALCULATED!"  # stands for a formula that was saved without its value
DECIMALS = re.compile(r"[.,](\d*)(?:[eE]([+-]?\d{1,2}))?$")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def read_as(text: str, decimal: str) -> float:
    """NaN unless the text is a number under this decimal mark."""
    text = unicodedata.normalize("NFKC", text).translate(MINUS_SIGNS)
    if not SPELLINGS[decimal].fullmatch(text):
        return np.nan
    digits = re.sub(rf"[^0-9eE+\-{decimal}]", "", text).replace(",", ".")
    return float(digits) if PLAIN.fullmatch(digits) else np.nan


def decimal_marks_shown(texts: Iterable[str], *, whole: bool) -> set[str]:
    """The marks that these texts can only be read with. 1,234 shows none, unless it has to be a whole number."""
    marks = set()
    for text in texts:
        if "," in text or ("." in text and (whole or "." not in marks)):
            if not GROUPED.fullmatch(text):
                marks |= {
                    mark for mark in ".," if mark not in marks and mark in text and not np.isnan(read_as(text, mark))
                }
            elif whole and not text.endswith("000"):
                marks.add("." if "," in text else ",")
    return marks


def parse_number(text: str, decimal: str | None) -> float:
    """With no known decimal mark, a text that the two marks read differently is NaN."""
    if PLAIN.fullmatch(text) and (decimal == "." or not GROUPED.fullmatch(text)):
        return float(text)
    if GROUPED.fullmatch(text):
        return read_as(text, decimal) if decimal else np.nan
    number = read_as(text, ".")
    return read_as(text, ",") if number != number else number


def _plain_numbers(cells: list[str]) -> Floats | None:
    """Quickly, for a column in which every cell is a plain number, as in most."""
    if re.search(r"[^0-9.eE+-]", "".join(cells)):
        return None
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None


def parse_numbers(texts: Array, decimal: str | None = ".") -> tuple[Floats, Flags]:
    """The numbers, and which cells hold something that is neither a number nor a mark for a missing value."""
    cells = texts.tolist()
    numbers = _plain_numbers(cells) if decimal == "." else None
    if numbers is None:
        distinct = {text: parse_number(text, decimal) for text in set(cells)}
        numbers = np.array([distinct[text] for text in cells], dtype=float)
    wrong = ~np.isfinite(numbers)
    numbers[wrong] = np.nan
    wrong[wrong] = [not is_missing(text) for text in texts[wrong]]
    return numbers, wrong


def rounding_of(text: str) -> float:
    """Half a unit in the last digit shown."""
    found = DECIMALS.search(text)
    return 0.5 * 10.0 ** (int(found[2] or 0) - len(found[1])) if found else 0.5


def as_text(number: float) -> str:
    """Exactly, and so that neither decimal mark could misread it."""
    if number.is_integer() and abs(number) < 1e15:
        return str(int(number))
    text = repr(number)
    return text + "0" if text[-4:-3] == "." and GROUPED.fullmatch(text) else text


def as_texts(numbers: Floats) -> Array:
    """Blank where they are missing."""
    distinct, which = np.unique(numbers, return_inverse=True)
    return np.array(["" if number != number else as_text(number) for number in distinct.tolist()], dtype=object)[which]
