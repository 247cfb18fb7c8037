"""The page of one population adjustment. Nothing that it sends holds a patient's row."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from everyarm.app.jobs.sections import WARNINGS
from everyarm.app.jobs.showing import figure_of, shown
from everyarm.app.messages import Contents, Job, Message
from everyarm.app.plan import settings_in
from everyarm.core.errors import InputError
from everyarm.core.spec import Options
from everyarm.render.blocks import Bullets
from everyarm.reports.adjusted import Adjustments, NamedAdjustment
from everyarm.reports.adjusting import fit_planned, read_planned, require_network_to_join
from everyarm.reports.document.adjusted import SECTIONS
from everyarm.reports.document.adjusted_checklist import TITLE, checklist
from everyarm.reports.document.parts import Part

NARROWING = "covariates", "modifiers", "exclude", "target", "index_study"


def _contents(options: Options) -> Iterator[Contents]:
    """All that the tables offer, or failing that what the options have left of it."""
    for own in {name: one for name, one in options.items() if name not in NARROWING}, options:
        with suppress(InputError):  # it is refused when it is fitted
            studies = read_planned(own)
            arms = [(arm.study, arm.treatment) for some in (studies.with_patients, studies.published) for arm in some]
            described = [*studies.populations, *(arm.study for arm in studies.without_outcomes)]
            names = dict.fromkeys([*(study for study, _ in arms), *described])
            treatments = dict.fromkeys(treatment for _, treatment in arms)
            yield Contents(list(names), list(treatments), dict.fromkeys(studies.covariates, ()))
            return


@lru_cache(maxsize=4)
def _fitted(folder: Path, revision: int, name: str) -> NamedAdjustment:
    require_network_to_join(settings := settings_in(folder))
    return fit_planned(name, settings)


def _parts(one: NamedAdjustment) -> dict[str, list[Part]]:
    alone = Adjustments([one])
    warnings = (*alone.unconverged, *alone.warnings)
    return {
        WARNINGS: [Bullets("Warnings", warnings, is_warning=True)] if warnings else [],
        "Findings": [Bullets("", one.findings)],
        **{title: list(section(one)) for title, section in SECTIONS.items()},
        TITLE: [checklist([one.fit])],
    }


def look(job: Job) -> Iterator[Message]:
    """A model that is sampled is left to the worker that keeps its results."""
    options = settings_in(job.folder).adjustments[job.place.adjustment]
    yield from _contents(options)
    yield from in_full(job) if options.get("method") != "ml-nmr" else ()


def in_full(job: Job) -> Iterator[Message]:
    one = _fitted(job.folder, job.revision, job.place.adjustment)
    yield from shown(job, one, _parts(one))


def figure(job: Job) -> Iterator[Message]:
    one = _fitted(job.folder, job.revision, job.place.adjustment)
    yield figure_of(job, one, (part for parts in _parts(one).values() for part in parts))
