"""The parts of a page's sections, as messages for its screen or as a figure to save."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from everyarm.app.messages import Drawing, Drawn, Job, Message, Sections
from everyarm.checks.check import Plot
from everyarm.core.errors import refusal
from everyarm.plots.fonts import without_font_warnings
from everyarm.plots.style import FigureFormat
from everyarm.render.blocks import Picture
from everyarm.reports.document.figures import Illustrator, Subject
from everyarm.reports.document.parts import Part


def shown(job: Job, subject: Subject, parts: Mapping[str, Sequence[Part] | None]) -> Iterator[Message]:
    """The tables go first, since each figure takes longer than all of them."""
    yield Sections(
        {
            title: own and [Drawing(one.name, one.title) if isinstance(one, Plot) else one for one in own]  # type: ignore[misc]
            for title, own in parts.items()
        }
    )
    illustrator = Illustrator(subject, "", ["svg"], is_for_phones_too=job.is_narrow)
    for plot in (one for own in parts.values() for one in own or () if isinstance(one, Plot)):
        if (drawing := Drawing(plot.name, plot.title)) not in job.drawn:
            with without_font_warnings():  # the browser has its own fonts
                blocks = list(illustrator.blocks([plot]))
            yield Drawn(drawing, blocks)


def figure_of(job: Job, subject: Subject, parts: Iterable[Part]) -> bytes:
    """The one that is wanted."""
    name, kind = job.wanted
    formats: list[FigureFormat] = ["pdf" if kind == "pdf" else "png"]
    plots = [part for part in parts if isinstance(part, Plot) and name.startswith(part.name)]
    for block in Illustrator(subject, "", formats, is_for_phones_too=False).blocks(plots):
        if isinstance(block, Picture) and block.name == name:
            return block.files[formats[0]]
    raise refusal("that figure is no longer on the page", "Choose it again.")
