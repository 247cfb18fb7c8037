"""The size and outline of a line of text, put together from letters that are each read from the font only once.

Matplotlib shapes and rasterises every line afresh, for each figure and format, and that took most of a report's time.
"""

import re
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.ft2font import FT2Font, Kerning, LoadFlags
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from everyarm.core.arrays import Array, Floats

# Latin, Greek, Cyrillic, punctuation and signs, which run from left to right and keep their shapes beside any other.
UNSHAPED = re.compile("[ -~\u00a0-\u00ac\u00ae-\u024f\u0370-\u0481\u2010-\u2027\u2070-\u209c\u2190-\u22ff]+")


class Letter(NamedTuple):
    """In ems."""

    vertices: Floats
    codes: Array
    advance: float
    top: float
    bottom: float


class Face:
    """One font file. It is read under matplotlib's lock."""

    def __init__(self, file: str) -> None:
        self._font = FT2Font(file)
        self._em = self._font.units_per_EM
        self._font.set_size(self._em, 72)
        self._letter, self._kerning = lru_cache(None)(self._read_letter), lru_cache(None)(self._read_kerning)
        self.extent = lru_cache(maxsize=4096)(self._extent)
        self._characters = frozenset(map(chr, self._font.get_charmap()))

    def _read_letter(self, character: str) -> Letter:
        glyph = self._font.load_char(ord(character), LoadFlags.NO_HINTING)
        vertices, codes = self._font.get_path()
        _, bottom, _, top = np.divide(glyph.bbox, 64 * self._em).tolist()
        return Letter(vertices / self._em, codes, glyph.horiAdvance / 64 / self._em, top, bottom)

    def _read_kerning(self, pair: tuple[str, str]) -> float:
        left, right = (self._font.get_char_index(ord(character)) for character in pair)
        return self._font.get_kerning(left, right, Kerning.UNSCALED) / self._em

    def can_set(self, line: str) -> bool:
        return bool(UNSHAPED.fullmatch(line)) and self._characters.issuperset(line)

    def _extent(self, line: str) -> tuple[float, float, float]:
        """Its width, height and descent."""
        _, _, advances, tops, bottoms = zip(*map(self._letter, line))
        return sum(advances) + sum(map(self._kerning, pairwise(line))), max(tops) - min(bottoms), -min(bottoms)

    def outline(self, line: str) -> Path:
        vertices, codes, advances, _, _ = zip(*map(self._letter, line))
        starts = accumulate(map(sum, zip(advances, map(self._kerning, pairwise(line)))), initial=0)
        placed = np.concatenate(vertices)
        placed[:, 0] += np.repeat(list(starts), list(map(len, vertices)))
        return Path(placed, np.concatenate(codes))


_face_in = lru_cache(maxsize=16)(Face)


class Lettering:
    """For one drawing, during which matplotlib's settings choose the same file for each font."""

    def __init__(self) -> None:
        self._faces: dict[FontProperties, Face] = {}

    def face(self, line: str, font: FontProperties) -> Face | None:
        """None if the line needs shaping, or a second font."""
        if (face := self._faces.get(font)) is None:
            face = self._faces[font.copy()] = _face_in(findfont(font))
        return face if face.can_set(line) else None

    def extent(self, line: str, font: FontProperties) -> tuple[float, float, float]:
        """Its width, height and descent, in points."""
        if (face := self.face(line, font)) is None:
            return text_to_path.get_text_width_height_descent(line, font, ismath=False)
        size, (width, height, descent) = font.get_size_in_points(), face.extent(line)
        return size * width, size * height, size * descent
