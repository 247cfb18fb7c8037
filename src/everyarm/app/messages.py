"""What passes between the server and its workers. Each is small, and loads no model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from everyarm.app.pages import Place
from everyarm.core.errors import Problem
from everyarm.data.dataset import Data
from everyarm.families.survival.family import has_times
from everyarm.render.blocks import Block

MOST_VALUES_OFFERED = 50


class Job(NamedTuple):
    verb: str  # a function in `jobs`, as module:name
    folder: Path
    revision: int = 0  # of the project, which rises with every change
    place: Place = Place()
    is_narrow: bool = False  # the window
    drawn: frozenset["Drawing"] = frozenset()  # already
    wanted: tuple[str, ...] = ()  # what is to be downloaded


class Refused(NamedTuple):
    problems: Sequence[Problem]


class Contents(NamedTuple):
    """The names that the menus offer."""

    studies: Sequence[str] = ()
    treatments: Sequence[str] = ()
    columns: Mapping[str, Sequence[str]] = {}  # with some of their values
    has_trials: bool = True
    can_borrow: bool = False
    groups: Sequence[Sequence[str]] = ()  # of the treatments that trials link
    has_times: bool = False

    @classmethod
    def of(cls, data: Data) -> "Contents":
        columns = {
            name: sorted(set(texts.tolist()) - {""})[:MOST_VALUES_OFFERED] for name, texts in data.covariates.items()
        }
        has_trials = bool(data.randomised.any())
        groups = data.keep(data.randomised).groups if has_trials else ()
        can_borrow = has_trials and not data.randomised.all()
        return cls(data.studies, data.treatments, columns, has_trials, can_borrow, groups, has_times(data))


class Remaining(NamedTuple):
    """In the scenario that is being changed."""

    studies: Sequence[str]


class Entry(NamedTuple):
    """A cell of the user's table."""

    text: str
    was: str  # in the file
    is_wrong: bool


class Line(NamedTuple):
    number: int
    entries: Sequence[Entry]
    problems: Sequence[Problem]


class Preview(NamedTuple):
    """Some lines of one sheet."""

    file: str
    sheet: str
    sheets: Sequence[str]
    lines: Sequence[Line]
    header_line: int
    roles: Sequence[tuple[str, str]]  # each column's header and role; none, if the sheet is not one of results
    earlier: int | None  # the line at which the lines before these start
    later: int | None
    length: int
    unshown_columns: int


class Drawing(NamedTuple):
    """It stands for a plot until that is drawn."""

    name: str
    title: str


class Sections(NamedTuple):
    by_title: Mapping[str, Sequence[Block | Drawing] | None]  # None for one that is still to come


class Drawn(NamedTuple):
    drawing: Drawing
    blocks: Sequence[Block]


class Biases(NamedTuple):
    """The range of the sliders of bias."""

    acts_on: str  # such as "odds"
    steps: Sequence[float]
    neutral: float
    groups: Mapping[str, Sequence[str]]  # the treatments of each slider, by the name that its tipping points give them


class TippingMark(NamedTuple):
    slider: str  # the name of a group, or blank for the weight
    treatment: str
    at: Sequence[float]  # wherever its conclusion changes; nowhere, if that is known only of another model
    sentence: str


class Tipped(NamedTuple):
    marks: Sequence[TippingMark]
    why_none: str = ""


class Rated(NamedTuple):
    """The certainty of one comparison."""

    pairs: Sequence[tuple[str, str]]  # all that are rated
    pair: tuple[str, str]
    cells: Mapping[str, tuple[str, str]]  # a judgement and its reason, by domain


class Draws(NamedTuple):
    titles: Mapping[str, str]  # by key
    why_none: str


class Written(NamedTuple):
    """The report."""

    warnings: Sequence[str]


Message = (
    Refused | Contents | Remaining | Preview | Sections | Drawn | Biases | Tipped | Rated | Draws | Written | bytes
)
