"""Reading a project's data."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from everyarm.app.jobs.cells import preview_of
from everyarm.app.messages import Contents, Job, Message, Sections
from everyarm.app.plan import settings_in
from everyarm.core.errors import InputError
from everyarm.core.notes import Caution
from everyarm.core.words import in_words
from everyarm.data.dataset import Data
from everyarm.data.ratings import ratings_of
from everyarm.readers.reading import example
from everyarm.render.blocks import Block, Bullets, Paragraph
from everyarm.render.data_summary import Size
from everyarm.reports.adjusted import Adjustments
from everyarm.reports.adjusting import adjust_as_planned
from everyarm.reports.outcome import Outcome
from everyarm.reports.reading import Reader, read_outcome, reader_of, sharing_names
from everyarm.reports.settings import Settings


def load(job: Job) -> Iterator[Message]:
    """Whatever the reader imports when it is first used."""
    example("spondylitis")
    return iter(())


def outcome_name(job: Job, settings: Settings) -> str:
    return job.place.outcome if job.place.outcome in settings.outcomes else next(iter(settings.outcomes))


@lru_cache(maxsize=1)
def adjusted_for_network(folder: Path, revision: int) -> Adjustments:
    """Those that enter it; or all, if the options of the figures may use their names."""
    settings = settings_in(folder)
    return adjust_as_planned(settings, only_joining="figures" not in settings.given)


def reader_for(job: Job, settings: Settings) -> Reader:
    return sharing_names(reader_of(joining=adjusted_for_network(job.folder, job.revision).joining), settings)


def bare_outcome(job: Job, settings: Settings) -> Outcome:
    return read_outcome(outcome_name(job, settings), settings, reader_for(job, settings))


def _described(data: Data, contents: Contents) -> Iterator[Block]:
    rated = " Their risk of bias is rated." if ratings_of(data) else ""
    yield Paragraph(f"The data hold {Size.of(data)}.{rated}")
    if (groups := contents.groups)[1:]:
        named = "; ".join(in_words(group, most=5) for group in groups)
        yield Paragraph(
            f"The trials fall into {len(groups)} networks that none of them links: {named}.", is_warning=True
        )
    for title, is_warning in ("Warnings", True), ("How they were read", False):
        if notes := tuple(note for note in data.notes if isinstance(note, Caution) == is_warning):
            yield Bullets(title, notes, is_warning)


def preview(job: Job) -> Iterator[Message]:
    settings = settings_in(job.folder)
    options = settings.outcomes[outcome_name(job, settings)]
    try:
        data = bare_outcome(job, settings).data
    except InputError as refused:
        with suppress(InputError):  # the file itself cannot be opened, as the refusal says
            yield preview_of(job, options, None, refused.problems)
        raise
    yield (contents := Contents.of(data))
    yield preview_of(job, options, data, ())
    yield Sections({"": list(_described(data, contents))})
