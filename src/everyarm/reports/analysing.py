"""From settings to finished outcomes; or to a first look at one, for a screen that cannot wait for the checks."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

from everyarm.core.errors import refusal
from everyarm.reports.adjusted import NamedAdjustment
from everyarm.reports.fitting import IN_FULL, Extent, fit_outcome
from everyarm.reports.grading import with_grading
from everyarm.reports.judging import Judged, Located
from everyarm.reports.names import noting_twins, require_limits, require_names
from everyarm.reports.outcome import NETWORKS, Outcome
from everyarm.reports.reading import Reader, outcomes_in_data, read_outcome, sharing_names
from everyarm.reports.settings import Settings
from everyarm.reports.tabulating import with_main_tables, with_tables
from everyarm.reports.updating import Earlier, changes_since


def analyse_outcomes(
    settings: Settings,
    located: Located,
    read: Reader,
    on_start: Callable[[int], None],
    earlier: Earlier | None = None,
    *,
    is_kept: bool,
    beside: Sequence[NamedAdjustment] = (),
    draw_ahead: Callable[[Outcome], None] | None = None,
) -> dict[str, Outcome]:
    """`on_start` is told how many are done. If the work `is_kept`, the evidence under each judgement is recorded."""
    read = sharing_names(read, settings)
    outcomes = noting_twins({name: read_outcome(name, settings, read) for name in settings.outcomes})
    require_names(list(outcomes.values()), beside)
    judged = Judged.in_table(located, list(outcomes.values()), partial(outcomes_in_data, outcomes.values(), read))
    for done, (name, bare) in enumerate(outcomes.items()):
        on_start(done)
        fitted = fit_outcome(bare, settings, read, IN_FULL._replace(draw_ahead=draw_ahead))
        outcome = with_grading(with_tables(require_limits(fitted)), judged)
        outcomes[name] = (
            replace(outcome, changes=changes_since(earlier, outcome, list(outcomes))) if earlier else outcome
        )
    _require_results(outcomes.values())
    return judged.finished(outcomes, is_kept=is_kept)


def first_look(
    bare: Outcome, settings: Settings, read: Reader, extent: Extent, checks: Collection[str] = ()
) -> Outcome:
    """Whatever fits and tables it has are those of the finished outcome."""
    return with_main_tables(require_limits(fit_outcome(bare, settings, read, extent)), checks)


def _require_results(outcomes: Collection[Outcome]) -> None:
    if not any(outcome.fits or outcome.pooled or outcome.extrapolation for outcome in outcomes):
        reasons = dict.fromkeys(
            reason
            for outcome in outcomes
            for part, reason in outcome.omitted.items()
            if part in (*NETWORKS, "extrapolation") or part.startswith("pooled ")
        )
        raise refusal("nothing could be fitted", " ".join(reasons))
