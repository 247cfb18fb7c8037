"""Drawing a report's plots, as its settings ask."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from matplotlib.figure import Figure

from everyarm.checks.check import Plot
from everyarm.core.notes import Note
from everyarm.core.plot_spec import PlotSpec
from everyarm.core.progress import checkpoint
from everyarm.core.words import quoted
from everyarm.plots.catalogue import made
from everyarm.plots.forest import Forest
from everyarm.plots.forest_layout import Layout, pages_of
from everyarm.plots.look import Look
from everyarm.plots.saving import files_of
from everyarm.plots.style import FigureFormat
from everyarm.render.blocks import Block, Picture, Switch
from everyarm.reports.adjusted import NamedAdjustment
from everyarm.reports.document.parts import ByReference, Part, not_included
from everyarm.reports.outcome import Outcome, attempt
from everyarm.reports.second_process import Job
from everyarm.reports.spec import FIGURE_NAMES

MOST_PAGES_OF_A_FIGURE = 16
MOST_TREATMENTS_PLOTTED = 80
ON_A_PHONE = (90.0,)  # millimetres
Files = dict[str, bytes]
Subject = TypeVar("Subject", Outcome, NamedAdjustment)


@dataclass(frozen=True, kw_only=True)
class _Unfinished(Picture):
    finish: Callable[[Picture], Block]


class _Page(NamedTuple):
    inches: tuple[float, float]
    wide: Job[Files]
    narrow: Job[Files] | None


class Begun(NamedTuple):
    """A plot's pages, and all that they were drawn from."""

    recipe: tuple[object, ...]
    pages: list[_Page] | Note


@dataclass(frozen=True)
class Illustrator(Generic[Subject]):
    """Of one outcome, or one population adjustment."""

    subject: Subject
    prefix: str  # of the names of its files
    formats: Sequence[FigureFormat]
    is_for_phones_too: bool = True  # so that a forest plot is laid out again, narrow
    ahead: Sequence[Begun] = ()
    omitted: dict[str, Note] = field(default_factory=dict)  # the figures that could not be drawn
    drawn: set[str] = field(default_factory=set)  # by their names in the settings

    def blocks(self, parts: Iterable[Part]) -> list[Block]:
        return completed(self.begun(parts))

    def begun(self, parts: Iterable[Part], formats: Sequence[FigureFormat] = ()) -> Iterator[Block]:
        """Its pictures have no files until they are `completed`."""
        for part in parts:
            if isinstance(part, ByReference):
                first = next(iter(part.parts))
                yield Switch(
                    {
                        name: tuple(self.begun(own(), () if name == first else ["svg"]))
                        for name, own in part.parts.items()
                    }
                )
            elif not isinstance(part, Plot):
                yield part
            elif len(self.subject.treatments) > MOST_TREATMENTS_PLOTTED:
                yield not_included(part.title, Note("too_large", "There are too many treatments to draw."))
            else:
                checkpoint()
                key = f"figure {part.name}"
                pictures = attempt(self.omitted, key, partial(self._pictures, part, formats or self.formats))
                yield from pictures or [not_included(part.title, self.omitted[key])]

    def begun_ahead(self, plots: Iterable[Plot]) -> Iterator[Begun]:
        """For a later illustrator, which takes any that it would draw alike, and explains any that fails."""
        for plot in plots if len(self.subject.treatments) <= MOST_TREATMENTS_PLOTTED else ():
            if begun := attempt({}, plot.name, partial(self._begin, plot, self.formats)):
                yield begun

    def finished(self, drawn_by_any: Collection[str]) -> Subject:
        """With what the drawing has shown."""
        asked = self.subject.options.get("figures", {})
        idle = [name for name in FIGURE_NAMES if name in asked and name not in drawn_by_any]
        unused = Note("option_unused", f"The report has no figure called {quoted(idle, 'or')}, to take its options.")
        notes = (*self.subject.notes, unused) if idle else self.subject.notes
        return replace(self.subject, omitted={**self.subject.omitted, **self.omitted}, notes=notes)

    def _look(self, plot: Plot) -> Look:
        """A funnel's order is that of its test. The one forest of two treatments goes by either name."""
        options, name = self.subject.options, re.sub(r"-\d+$", "", plot.name)
        figures, order = options.get("figures", {}), {"order": options.get("order", ())}
        shared = {**figures, **order} if name == "funnel" else {**order, **figures}
        primary = self.subject.primary if isinstance(self.subject, Outcome) else None
        is_pairwise = primary is not None and len(primary.treatments) == 2
        names = ("studies", name) if name == "forest" and is_pairwise else (name,)
        self.drawn.update(names)
        own = {option: value for one in names for option, value in figures.get(one, {}).items()}
        return Look(PlotSpec.taking({**shared, **own}), is_shared=True)

    def _begin(self, plot: Plot, formats: Sequence[FigureFormat]) -> Begun:
        draw, look = partial(plot.draw), self._look(plot)
        recipe = draw.func, draw.args, draw.keywords, look, formats
        if begun := next((one for one in self.ahead if one.recipe == recipe), None):
            return begun
        drawing = made(draw, look)
        pages: Sequence[Figure | Layout] = pages_of(drawing, look) if isinstance(drawing, Forest) else [drawing]
        if len(pages) > MOST_PAGES_OF_A_FIGURE:
            return Begun(recipe, Note("too_large", f"It would fill {len(pages)} pages."))
        return Begun(recipe, [self._page(page, look, formats) for page in pages])

    def _page(self, page: Figure | Layout, look: Look, formats: Sequence[FigureFormat]) -> _Page:
        narrow = None
        if isinstance(page, Layout) and self.is_for_phones_too and not look.is_narrow:
            on_a_phone = replace(look, spec=replace(look.spec, size=ON_A_PHONE))
            narrow = Job(files_of, replace(page, look=on_a_phone), ["svg"])
        width, height = (page.width, page.height) if isinstance(page, Layout) else page.get_size_inches()
        return _Page((width, height), Job(files_of, page, formats), narrow)

    def _pictures(self, plot: Plot, formats: Sequence[FigureFormat]) -> list[Block]:
        pages = self._begin(plot, formats).pages
        if isinstance(pages, Note):
            return [not_included(plot.title, pages)]
        pictures: list[Block] = []
        for at, page in enumerate(pages, 1):
            title, name = plot.title, self.prefix + plot.name
            if len(pages) > 1:
                title, name = f"{title} ({at} of {len(pages)})", f"{name}-{at}"
            guide = plot.guide if at == 1 else "It continues the one before."
            finish = partial(self._finished_picture, plot, page)
            pictures.append(_Unfinished(title, name, page.inches, {}, guide, finish=finish))
        return pictures

    def _finished_picture(self, plot: Plot, page: _Page, bare: Picture) -> Block:
        def with_files() -> Picture:
            files, for_phones = page.wide.result(), page.narrow.result()["svg"] if page.narrow else None
            return Picture(bare.title, bare.name, bare.inches, files, bare.guide, for_phones)

        checkpoint()
        key = f"figure {plot.name}"
        return attempt(self.omitted, key, with_files) or not_included(bare.title, self.omitted[key])


def completed(blocks: Iterable[Block]) -> list[Block]:
    """With the files of the pictures that were begun. It works from the last, to meet any process that helps."""
    return [_completed(block) for block in reversed(list(blocks))][::-1]


def _completed(block: Block) -> Block:
    if isinstance(block, Switch):
        last_first = [(name, tuple(completed(own))) for name, own in reversed(list(block.by_reference.items()))]
        return Switch(dict(reversed(last_first)))
    return block.finish(block) if isinstance(block, _Unfinished) else block
