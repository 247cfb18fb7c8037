"""Users' names as the labels of a plot: literal, wrapped and measured."""

import re
from collections.abc import Iterable
from zlib import crc32

from matplotlib.font_manager import FontProperties
from rich.cells import cell_len, chop_cells

from everyarm.plots.fonts import families_for
from everyarm.plots.lettering import Lettering
from everyarm.plots.style import FONT_SIZE, POINTS

JOINERS = "\u200c\u200d"  # invisible, but part of spelling in Persian and Indic scripts
NO_BREAK = "\u00a0"
WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60"  # Chinese and Japanese, in which a line may end anywhere
WORDS = re.compile(rf"[{WIDE}] *|[^ {WIDE}]+?(?:(?<=[^\W\d]{{2}})[-/+_](?=[^\W\d]{{2}})| +|$|(?=[{WIDE}]))")
LONGEST_WORD, LONGEST_NAME = 32, 120


def literal(text: str, width: int = 60) -> str:
    """A user's label, wrapped between words, with no part taken for mathematics. A wide character counts as two."""
    printable = "".join(letter if letter.isprintable() or letter in JOINERS + NO_BREAK else " " for letter in text)
    lines = [""]
    for word in WORDS.findall(printable):
        for piece in [word] if cell_len(word) <= LONGEST_WORD else chop_cells(word, width):
            if lines[-1] and cell_len((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines).replace("$", r"\$")


def shortened(name: str) -> str:
    """Only one too long for any figure. It ends in a checksum, so that no two come to be alike."""
    if len(name) <= LONGEST_NAME:
        return name
    start, end = name[: LONGEST_NAME // 2].rsplit(" ", 1)[0], name[-LONGEST_NAME // 4 :].split(" ", 1)[-1]
    return f"{start} … {end} [{crc32(name.encode(errors='replace')):08x}]"


def inches(texts: Iterable[str], size: float = FONT_SIZE) -> float:
    """The width of the widest line."""
    lines = sorted({line for text in texts for line in text.split("\n")}, key=cell_len)[-12:]
    font = FontProperties(family=families_for("".join(lines)), size=size)
    lettering = Lettering()
    return max((lettering.extent(line, font)[0] for line in lines if line), default=0) / POINTS
