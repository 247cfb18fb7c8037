"""Which of the report's sections each page has. One that no page names goes with the others of its chapter."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from everyarm.app.pages import PAGES, Page
from everyarm.render.blocks import Bullets
from everyarm.reports.cautions import grouped, main_warnings, unconverged
from everyarm.reports.document import appendices
from everyarm.reports.document.composing import APPENDICES, CHECKS, EVIDENCE, RESULTS
from everyarm.reports.document.findings_table import findings_across
from everyarm.reports.document.methods import methods
from everyarm.reports.document.parts import ByReference, Part
from everyarm.reports.document.summary import across_outcomes
from everyarm.reports.outcome import Outcome
from everyarm.reports.report import MOST_OF_A_KIND
from everyarm.reports.wording import sentences_of

WARNINGS = ""  # the title of the section that heads every page of results
Section = Callable[[Outcome], Iterable[Part]]


def _warnings(outcome: Outcome) -> Iterator[Part]:
    kept = grouped({"": main_warnings(outcome)}, MOST_OF_A_KIND)
    more = [f"{note} (And {more} more like it.)" if more else note for note, more in kept]
    if warnings := (*unconverged(outcome), *more):
        yield Bullets("Warnings", warnings, is_warning=True)


def sections_of(page: Page, every: Sequence[Outcome] = ()) -> dict[str, Section]:
    chapters: dict[str | None, dict[str, Section]] = {
        "results": {title or "The network": section for title, section in {**EVIDENCE, **RESULTS}.items()},
        "checks": dict(CHECKS),
        "appendices": {f"Appendix: {title}": section for title, section in APPENDICES.items()},
    }
    known: dict[str, Section] = {
        WARNINGS: _warnings,
        "Findings": lambda outcome: [Bullets("", sentences_of(outcome))],
        "Every outcome": lambda outcome: filter(None, [across_outcomes(every), findings_across(every)]),
        "Methods": lambda outcome: methods([outcome]),
        "Notes": lambda outcome: appendices.notes([outcome]),
        **{title: section for chapter in chapters.values() for title, section in chapter.items()},
    }
    named = {title for one in PAGES.values() for title in (*one.at_once, *one.later)}
    others = [title for title in chapters.get(page.takes_other, ()) if title not in named]
    return {title: known[title] for title in (WARNINGS, *page.at_once, *page.later, *others)}


def parts_of(section: Section, outcome: Outcome) -> Iterator[Part]:
    """Under its own reference, since the app has a control to choose another."""
    for part in section(outcome):
        yield from next(iter(part.parts.values()))() if isinstance(part, ByReference) else [part]
