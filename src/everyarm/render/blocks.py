"""The parts of a document, whatever it is rendered as."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_uppercase

Cells = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    is_appendix: bool = False
    number: str = ""

    @property
    def numbered(self) -> str:
        return f"{self.number} {self.text}".strip()


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_warning: bool = False


@dataclass(frozen=True)
class Bullets:
    title: str
    items: tuple[str, ...]
    is_warning: bool = False


@dataclass(frozen=True)
class Listing:
    text: str


@dataclass(frozen=True)
class Grid:
    """A table, already formatted."""

    title: str
    header: tuple[str, ...]
    rows: Cells
    numeric: tuple[bool, ...]
    notes: tuple[str, ...] = ()
    number: int = 0
    guide: str = ""  # how to read it
    strong: frozenset[tuple[int, int]] = frozenset()  # cells, by row and column
    is_matrix: bool = False  # so that its rows keep their order, and it gets a wide page
    is_wide: bool = False  # it gets one too, and each of its notes a line

    @property
    def needs_wide_page(self) -> bool:
        return self.is_matrix or self.is_wide


@dataclass(frozen=True)
class Picture:
    title: str
    name: str  # of its files; never a user's text
    inches: tuple[float, float]
    files: Mapping[str, bytes] = field(compare=False)  # by format
    guide: str = ""
    narrow: bytes | None = field(default=None, compare=False)  # as SVG, drawn again for a phone
    number: int = 0


@dataclass(frozen=True)
class Switch:
    """The same blocks under each reference that a page offers. Anything else shows the first."""

    by_reference: Mapping[str, tuple["Block", ...]]


Block = Heading | Paragraph | Bullets | Listing | Grid | Picture | Switch


def as_first_shown(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from next(iter(block.by_reference.values())) if isinstance(block, Switch) else [block]


def _with_exhibits_numbered(blocks: Iterable[Block], counts: dict[type, int]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Grid | Picture):
            counts[type(block)] += 1
            block = replace(block, number=counts[type(block)])
        elif isinstance(block, Switch):
            each = [counts, *(dict(counts) for _ in block.by_reference)]  # only the first moves the count on
            block = Switch(
                {
                    name: tuple(_with_exhibits_numbered(own, start))
                    for (name, own), start in zip(block.by_reference.items(), each)
                }
            )
        yield block


def numbered(blocks: Iterable[Block]) -> Iterator[Block]:
    """Sections as in 2.1, and appendices as in B.1."""
    places: list[int] = []
    in_appendices = False
    for block in _with_exhibits_numbered(blocks, {Grid: 0, Picture: 0}):
        if isinstance(block, Heading):
            if block.is_appendix and not in_appendices:
                places, in_appendices = [], True
            places = [*places, 0][: block.level]
            places[-1] += 1
            parts = [ascii_uppercase[places[0] - 1] if in_appendices else places[0], *places[1:]]
            number = ".".join(map(str, parts))
            block = replace(block, number=f"Appendix {number}." if block.is_appendix else number)
        yield block


def contents_of(blocks: Sequence[Block]) -> list[tuple[int, Heading]]:
    """The headings that a contents list has, with their positions. Of the appendices it has only the titles."""
    headings = [(at, block) for at, block in enumerate(blocks) if isinstance(block, Heading)]
    return [(at, one) for at, one in headings if one.level == 1 or one.number[0].isdigit()]
