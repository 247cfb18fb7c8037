"""A page's results: first those that need no check, and then all of them, as `analyze` would give them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from everyarm.analyses.bayes.verb import bayes
from everyarm.app.jobs.controls import biases_of, rated_in, tipping_marks
from everyarm.app.jobs.reading import adjusted_for_network, bare_outcome, outcome_name, reader_for
from everyarm.app.jobs.sections import WARNINGS, Section, parts_of, sections_of
from everyarm.app.jobs.showing import figure_of, shown
from everyarm.app.messages import Contents, Draws, Job, Message, Remaining, Written
from everyarm.app.pages import PAGES
from everyarm.app.plan import settings_in
from everyarm.app.project import REPORT
from everyarm.core.errors import refusal
from everyarm.core.files import as_csv
from everyarm.render.sheets import rows_of, sheets_of
from everyarm.render.spreadsheets import workbook_of
from everyarm.reports.analysing import analyse_outcomes, first_look
from everyarm.reports.fitting import Extent
from everyarm.reports.judging import find_judgements
from everyarm.reports.names import require_names
from everyarm.reports.outcome import Outcome
from everyarm.reports.reading import read_outcome, reader_of
from everyarm.reports.settings import SETTINGS_FILE
from everyarm.reports.verbs import analyze
from everyarm.reports.workbook import draws_of

BRIEFLY = Extent(every_model=False, every_method=False, tipping=False, scenarios=False)
LOOKS = {  # by page, where one brief look will not do
    "evidence": [BRIEFLY._replace(scenarios=True)],
    "borrow": [BRIEFLY._replace(every_model=True), BRIEFLY._replace(every_model=True, every_method=True)],
}
CHECKS_SHOWN = {"league": ["nma pairwise"]}  # by page, without which its first look would be wrong
EXAMPLE = "example:antiplatelet"


def warm_up(job: Job) -> Iterator[Message]:
    """Load the fonts and the sampler, which is compiled now if it has to be."""
    fit = bayes(EXAMPLE, draws=10)
    fit.plot_forest()
    return iter(())


def _shown(job: Job, outcome: Outcome, sections: Mapping[str, Section | None]) -> Iterator[Message]:
    return shown(job, outcome, {title: one and list(parts_of(one, outcome)) for title, one in sections.items()})


def look(job: Job) -> Iterator[Message]:
    settings, page = settings_in(job.folder), PAGES[job.place.page]
    bare = bare_outcome(job, settings)
    yield (contents := Contents.of(bare.data))
    if "focus" in bare.options and bare.options["focus"] not in bare.data.treatments:  # unless another outcome has it
        every = [read_outcome(name, settings, reader_for(job, settings)) for name in settings.outcomes]
        require_names(every, adjusted_for_network(job.folder, job.revision).each)
    sections = {title: one if title in (WARNINGS, *page.at_once) else None for title, one in sections_of(page).items()}
    can_show = page.at_once and (job.place.page != "borrow" or contents.can_borrow)
    for extent in LOOKS.get(job.place.page, [BRIEFLY]) if can_show else ():
        outcome = first_look(bare, settings, reader_for(job, settings), extent, CHECKS_SHOWN.get(job.place.page, ()))
        if not (outcome.fits or outcome.pooled or job.place.page == "evidence"):  # whose network may show why
            return
        if case := outcome.cases.get(job.place.scenario):
            yield Remaining(case.data.studies)
        yield from biases_of(outcome) if job.place.page == "borrow" else ()
        yield from _shown(job, outcome, sections)


@lru_cache(maxsize=1)
def _finished(folder: Path, revision: int) -> dict[str, Outcome]:
    settings = settings_in(folder)
    located = find_judgements(settings.given.get("judgements"), str(folder / SETTINGS_FILE))
    adjusted = adjusted_for_network(folder, revision)
    read = reader_of(joining=adjusted.joining)
    return analyse_outcomes(settings, located, read, lambda done: None, is_kept=True, beside=adjusted.each)


def _outcomes(job: Job) -> tuple[Outcome, Sequence[Outcome]]:
    """The one that the page shows, and them all."""
    every = _finished(job.folder, job.revision)
    return every[outcome_name(job, settings_in(job.folder))], list(every.values())


def in_full(job: Job) -> Iterator[Message]:
    (outcome, every), page = _outcomes(job), job.place.page
    if page == "borrow":
        yield from biases_of(outcome)
        yield tipping_marks(outcome)
    elif page == "certainty":
        yield from rated_in(outcome, (job.place.treatment, job.place.versus))
    elif page == "export":
        why_none = outcome.omitted.get("draws", "Draws need a comparison from randomised trials.")
        yield Draws({key: table.title for key, table in draws_of(outcome)}, why_none)
    yield from _shown(job, outcome, sections_of(PAGES[page], every))


def figure(job: Job) -> Iterator[Message]:
    outcome, every = _outcomes(job)
    sections = sections_of(PAGES[job.place.page], every).values()
    yield figure_of(job, outcome, (part for section in sections for part in parts_of(section, outcome)))


def draws(job: Job) -> Iterator[Message]:
    key, kind = job.wanted
    table = dict(draws_of(_outcomes(job)[0]))[key]
    yield as_csv(rows_of(table)) if kind == "csv" else workbook_of(sheets_of({key: table}))


def report(job: Job) -> Iterator[Message]:
    settings_in(job.folder)
    if (job.folder / REPORT).is_symlink():
        raise refusal(f'"{REPORT}" is a link to outside the project', "Remove the link.")
    made = analyze(job.folder, out=job.folder / REPORT)
    yield Written([*made.unconverged, *made.adjusted.missing, *filter(None, [made.font_warning])])
