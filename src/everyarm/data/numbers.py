"""Numbers as people type them."""

import re

import numpy as np

from everyarm.arrays import Array, Flags, Floats

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "nr", "null", "none", ".", "-", "–", "—", "?"})
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def parse_numbers(texts: Array) -> tuple[Floats, Flags]:
    """The numbers, and which cells hold something that is neither a number nor a mark for a missing value."""
    distinct = {text: float(text) if NUMBER.fullmatch(text) else np.nan for text in set(texts.tolist())}
    unreadable = {text for text, number in distinct.items() if not np.isfinite(number) and not is_missing(text)}
    numbers = np.array([distinct[text] for text in texts.tolist()], dtype=float)
    wrong = np.array([text in unreadable for text in texts.tolist()], dtype=bool)
    return np.where(wrong, np.nan, numbers), wrong


def rounding_of(text: str) -> float:
    """Half a unit in the last digit shown."""
    found = re.search(r"[.,](\d*)(?:[eE]([+-]?\d{1,2}))?$", text)
    return 0.5 * 10.0 ** (int(found[2] or 0) - len(found[1])) if found else 0.5
